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
    "baking sheet|cookie sheet|custard cup|flan ring|ice cube tray|egg replacer|muffin cup|butter knife|过滤袋|牛轧|"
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
    "gluten free flour|gluten free all purpose flour|coconut milk powder|bread and butter pickle|steak seasoning|"
    "poultry seasoning|seafood seasoning|pasta sauce|pizza sauce|spaghetti sauce|spaghetti squash|"
    "romano bean|rice wine vinegar|coleslaw mix|pastry flour|whole wheat pastry flour|duck egg|quail egg|goat milk|"
    "goat's milk|goat's milk cheese|frank's redhot|frank's red hot|tofu cake|custard apple|drumstick pod|palm nut pulp|"
    "palm nut concentrate|"
    "牛油果|蟹味菇|牛肝菌|肉桂|肉豆蔻|鸡蛋|鸡蛋清|鸡蛋黄|鸡蛋面|"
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

FREE_OTHERWISE = _phrases("free range|free run|free roaming|free of|free from")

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

ENGLISH = word_set(
    "the of and or with for to in into on at a an as if is are it from plus about more each other your any such all "
    "many per g kg ml l cl dl liter litre cup tablespoon tbsp teaspoon tsp pound lb ounce oz inch quart can jar pot "
    "glass package sachet bunch branch pinch slice piece kernel large medium small fresh dried chopped sliced minced "
    "grated ground whole taste optional sauce juice seed leaf add stir mix pour blanch heat cook bake serve until then "
    "over extra fine warm filet fillet bouquet free vegan pan bar rind fond lot glace rape semi germ legume tee "
    "puree spray gas pizza burger grinder roux thai clarify complete aroma stuck die rugelach india jamaica "
    "curry brother pulverize pulverizing tai amarone gewurztraminer knaidlach"
)
"""Common words of English recipes. They speak for a line's being English, whatever else they mean in Spanish."""

BORROWED = word_set(
    "pain pane sale mora col prise coco eau cafe piment grenade rapa marron noisette cassis pina oca hummer pasa grana "
    "clara papa ron ave media costa verde vert blanc blanca blanco bianco noir negro rouge rosso rossa nero fresco "
    "fresca grande petit petite el la le de del di da al au du en con sur su un una y o e d c i b gr te se mie mais "
    "pois baie coque colin mouton salvia lima menta jus choux coulis confit saint sable forelle nora"
)
"""Words of the other languages that English recipes sometimes use. Inside an English line they are not translated."""

DISHES = word_set(
    "cake cupcake cheesecake shortcake gingerbread cookie biscuit biscotti shortbread macaron macaroon brownie muffin "
    "scone pancake waffle crepe doughnut donut bread cornbread flatbread loaf roll bun bagel pretzel cracker wafer "
    "pastry crust dough pie quiche pizza tortilla wrap sandwich dumpling gnocchi noodle pasta lasagna stuffing falafel "
    "granola custard pudding flan mousse souffle frosting icing fudge caramel toffee brittle sherbet gelato latte "
    "burger meatball steak nugget schnitzel bolognese ragu gravy stock broth gratin streusel"
) | {"ice cream"}
"""What a recipe makes if its title says so. Its ingredients, not the word, then say what is in it."""

OFTEN_BOUGHT = word_set("pasta noodle lasagna gnocchi dumpling tortilla wrap sandwich bun bagel steak stock broth")
"""Dishes that a list may take for granted, unless the title says otherwise: "gluten-free pasta", "tofu steak"."""

VAGUE_IN_STEPS = word_set(
    "toast roll wrap mince sandwich crust dough batter loaf cake pie pastry cone stuffing meat rib dripping brittle "
    "custard caramel frosting icing gravy roux chuck sole dressing broiler speck gummy slaw biscuit wafer broth"
) | {"top round", "bottom round"}
"""In a step these are verbs, or what the cook has just made: "toast the nuts", "roll out the dough"."""

SERVING_WORDS = word_set("with on onto alongside")
"""After one of these, a word names something more: "serve on toast", "brush with milk"."""

NOT_USED = _phrases("no|without|resemble|consistency of|texture of|size of|look like")
"""After one of these, a step does not use the thing: "until it resembles breadcrumbs"."""

CUTS = word_set("meat steak rib tenderloin mince nut")
HAVE_CUTS = ("meat", "seafood", "nut", "coconut", "soybean", "mushroom", "cauliflower", "cabbage", "eggplant")
"""After one of these or their kinds, a word of `CUTS` is no second ingredient: "crab meat", "cauliflower steak"."""
