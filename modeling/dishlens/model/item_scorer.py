"""The weights that tell a food of its own from a topping, and food from the plate."""

import torch

from .buffers import WithBuffers

FOREGROUND_FEATURES = ("food", "border")
ITEM_FEATURES = ("meal", "score", "area", "contrast", "contact")


class ItemScorer(WithBuffers):
    """Two logistic regressions: whether a window shows food, and whether a group of windows is an item."""

    def __init__(self, text_size: int) -> None:
        super().__init__()
        self.save_buffers(
            meal_direction=torch.zeros(text_size),  # From descriptions of any food to those of meals.
            # A region's embedding is a sum of these three, each measured from the mean photo.
            region_weight=0.57,  # The mean of its patches.
            context_weight=-0.3,  # The mean of all patches, since every one of them has seen the whole photo.
            photo_weight=0.1,  # The whole photo's own embedding.
            compactness=0.2,  # What the squared distance between two patches takes from their similarity.
            agreement=0.8,  # The Bhattacharyya coefficient of their dishes from which two neighbours are merged.
            foreground_bias=-3.0,
            foreground_food_weight=0.5,  # The window's food logit.
            foreground_border_weight=-10.0,  # Its similarity to the photo's outermost patches.
            foreground_threshold=-2.5,
            item_bias=-0.2,
            item_meal_weight=110.0,  # The whole photo, along `meal_direction`.
            item_score_weight=0.65,  # The log-probability of the group's dish.
            item_area_weight=2.15,  # The logarithm of its share of the photo.
            item_contrast_weight=6.4,  # How far its patches differ, all in one way, from the photo's others.
            item_contact_weight=-2.3,  # The share of its outline that touches other food.
            visible_match=2.0,  # The match of a window with an ingredient's name from which that is taken to be seen.
        )

    def foreground_logits(self, features: torch.Tensor) -> torch.Tensor:
        """From (windows, `FOREGROUND_FEATURES`) to (windows)."""
        return features @ self.weights("foreground", FOREGROUND_FEATURES) + self.foreground_bias

    def item_logits(self, features: torch.Tensor) -> torch.Tensor:
        """From (groups, `ITEM_FEATURES`) to (groups). An item's is above 0."""
        return features @ self.weights("item", ITEM_FEATURES) + self.item_bias

    def weights(self, regression: str, names: tuple[str, ...]) -> torch.Tensor:
        return torch.stack([self.get_buffer(f"{regression}_{name}_weight") for name in names])
