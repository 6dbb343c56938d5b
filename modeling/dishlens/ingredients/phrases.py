"""Words and phrases that steer the matcher without being ingredients."""

from dishlens.ingredients.words import Phrase, phrase, word_set


def _phrases(text: str) -> frozenset[Phrase]:
    return frozenset(map(phrase, text.split("|")))


UTENSILS = _phrases(
    "bag|pot|roller|masher|ricer|pan|tin|mold|mould|cutter|thermometer|maker|machine|grinder|mill|press|skewer|toothpick|brush|paper|"
    "parchment|foil|twine|cheesecloth|spatula|whisk|scoop|baller|peeler|knife|stone|plate|dish|ramekin|weight|"
    "cooker|steamer|iron|liner|tester|stand|spinner|mallet|glass|mug|torch|board|wrap|shaker|juicer|reamer|"
    "锅|机|器|刀|纸|杯|碗|盘|盆|模具|箱|炉|勺|袋|膜|夹|布|笼|杖|臼|刷|铲|篦|筛|瓶|盅|碟"
)
"""What turns the ingredient before it into a tool: "pastry bag", "面包机"."""

NOT_INGREDIENTS = _phrases(
    "low salt|reduced salt|low sugar|reduced sugar|pastry tip|pastry wheel|pastry scraper|egg carton|"
    "baking sheet|cookie sheet|custard cup|flan ring|ice cube tray|egg replacer|过滤袋|牛轧|"
    "wood chip|wood chunk|hickory chip|cedar plank|water bath|ice bath|jelly roll|rolling pin|"
    "ice pop|tea towel|coffee filter|tea cup|coffee cup|"
    "oil packed|water packed|oil cured|salt packed|salt cured|ice cold|corn fed|milk fed|"
    "stock pot|spring form|egg shaped|pan dripping|rib removed|rib and seed|seed and rib|stem and rib|center rib|"
    "rib and stem|tough rib|thick rib|roll out|bone and skin|baker's dozen|all natural|sushi grade|"
    "厘米|毫米|纳米|表面|里面|上面|下面|外面|后面|前面|方面|水果刀|冰箱|冰镇|冰冻|吸油|硅油|油炸|油浸|水浸|水煮|焯水|沥水|"
    "水洗|水发|鱼香|果肉|肉质|电饭|蒸鱼|分蛋|打蛋|擀面|茶匙|茶勺|金龙鱼|酒精|油温|去油|无糖|加糖|低糖|无盐|薄盐|低盐|糖色"
)
"""Phrases that hold an ingredient's word and mean something else."""

LOOK_ALIKES = _phrases(
    "butter lettuce|butter bean|cream of tartar|cream of coconut|cream of wheat|oyster mushroom|"
    "king oyster mushroom|chestnut mushroom|kidney bean|cherry tomato|grape tomato|plum tomato|pear tomato|"
    "beefsteak tomato|cherry pepper|banana pepper|hen of the woods|lamb's lettuce|goat cheese|goat's cheese|"
    "hamburger bun|hot dog bun|pigeon pea|duck sauce|steak sauce|crab boil|clove garlic|clove of garlic|"
    "gluten free flour|gluten free all purpose flour|牛油果|蟹味菇|牛肝菌|肉桂|肉豆蔻|鸡蛋|鸡蛋清|鸡蛋黄|鸡蛋面|"
    "鸭蛋|咸鸭蛋|鹌鹑蛋|杏鲍菇|芝麻菜|油菜|油麦菜|米醋|海鲜酱"
)
"""Spellings of an ingredient that start with the name of another, which they do not contain."""

WEAK_HEADS = word_set(
    "pepper peppers clove bean nut herb fruit spice seasoning meat vegetable greens berry steak rib roll loaf "
    "sprout fish chili alcohol liquor mince tenderloin dal rub 肉 面"
)
"""Words that name an ingredient alone, but after another only describe it: "tuna steak", "celery rib"."""

NOTE_OPENERS = word_set(
    "such like preferably ideally for from in into with to about as if at on per see made reserved "
    "including you that which other any until but can is are 比 如 推 建 用 最 注 没 能 等"
)
"""After an ingredient, these start a remark that runs to the end of the clause."""

NOTE_CLOSERS = word_set("; plus")
NEGATIONS = word_set("no not non without dont never avoid instead except 不 非 勿")
DISQUALIFIERS = word_set("free size sized 的")
"""After a name, these make it describe something else: "egg-free", "walnut-size"."""

JOINERS = word_set(", or and ; :")
BREAKS = JOINERS | NOTE_OPENERS | word_set("plus of cup tablespoon tbsp teaspoon tsp pound lb ounce oz g ml pinch")
"""Words that cannot stand inside one ingredient's description."""

LEFTOVERS = word_set("removed discarded reserved separated trimmed left intact attached frenched only end bone")
"""After a later name, these show it to be a part of the first: "bread, crusts removed"."""

TOOL_HEADINGS = _phrases("equipment|special equipment|tool|special tool|utensil|note|ingredient info|工具|注|注意")

REMARK_STARTS = NOTE_OPENERS | word_set("a an plus cut torn split optional")
"""A line that starts so is a remark or a tool: "for serving", "an instant pot"."""

VAGUE = word_set(
    "sauce dipping salad seed chip juice filet fillet condiment fat leaf glaze soup liquid shell flavoring crumb "
    "marinade zest extract topping filling garnish base mix room temperature ground 原料 小料"
)
"""Words that name no one ingredient without another."""
