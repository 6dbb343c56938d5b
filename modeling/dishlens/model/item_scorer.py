"""The weights that tell a food of its own from a topping, and food from the plate."""

import torch

from .buffers import WithBuffers

FOREGROUND_FEATURES = ("food", "border")
ITEM_FEATURES = ("meal", "certainty", "score", "area", "foreground", "likeness", "contrast", "contact")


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
            menu_bias=3.0,  # Added to a menu's logits, since a region is less like their photos than a photo is.
            compactness=0.2,  # What the squared distance between two patches takes from their similarity.
            agreement=0.8,  # The Bhattacharyya coefficient of their dishes from which two neighbours are merged.
            foreground_bias=-3.0,
            foreground_food_weight=0.5,  # The window's food logit.
            foreground_border_weight=-10.0,  # Its similarity to the photo's outermost patches.
            foreground_threshold=-2.5,
            item_bias=0.6,
            item_meal_weight=100.0,  # The whole photo, along `meal_direction`.
            item_certainty_weight=-0.33,  # The log-odds of the whole photo's dish. A sure dish has toppings.
            item_score_weight=0.37,  # The log-probability of the group's dish.
            item_area_weight=1.9,  # The logarithm of its share of the photo.
            item_foreground_weight=2.8,  # The mean probability that its windows show food.
            item_likeness_weight=-1.0,  # Its cosine to the whole photo, about the mean photo.
            item_contrast_weight=4.2,  # How far its patches differ, all in one way, from the photo's others.
            item_contact_weight=-3.9,  # The share of its outline that touches other food.
            lowest_score=0.1,  # A group whose name is less likely than this is left out.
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
