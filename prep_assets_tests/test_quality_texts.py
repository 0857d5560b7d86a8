"""Sample texts and shorthands that the tests of the quality scores share."""

import pyarrow as pa

from prep_assets.config.presets import effective_rules
from prep_assets.config.rules import Rules
from prep_assets.stages.quality.scores import measure
from prep_assets.stages.quality.verdicts import judge
from prep_assets.text.buffers import Texts
from prep_assets.text.units import split_units

ENGLISH = (
    "The town council voted on Tuesday to rebuild the old footbridge, which has been closed since the floods "
    "of last winter. Engineers told the meeting that two of its three piers had shifted, and that a repair "
    "would cost nearly as much as a new crossing. Shopkeepers on the east bank say they have lost a third of "
    "their trade, because customers now have to walk for twenty minutes to reach them. Work is expected to "
    "begin in the spring, once the river is low enough for the crews to get at the foundations. Until then a "
    "small ferry will run every half hour, and children on their way to school will travel on it for free."
)
CHINESE = (
    "市议会周二决定重建东门的步行桥。这座桥在去年冬天的洪水中受损，此后一直没有开放。工程师在会上表示，"
    "三个桥墩中有两个已经发生了移动，修理的费用和新建一座桥差不多。河东的商户说，由于顾客需要绕行二十分钟，"
    "他们的生意减少了三分之一。工程预计在明年春天开始，那时候河水比较浅，工人才能进入基础部分施工。"
    "在此之前，每半个小时会有一班小船往返两岸，上学的孩子可以免费乘坐。不少居民希望新桥能够保留原来的样子。"
)
PYTHON = '''import heapq


def shortest_paths(graph, source):
    """The distance from `source` to each node that it can reach."""
    distances = {source: 0}
    queue = [(0, source)]
    while queue:
        distance, node = heapq.heappop(queue)
        for neighbour, weight in graph[node].items():
            if distance + weight < distances.get(neighbour, float("inf")):
                distances[neighbour] = distance + weight
                heapq.heappush(queue, (distance + weight, neighbour))
    return distances
'''


def scores_of(texts, is_code=False, paths=None, **options):
    column = pa.array(texts, pa.large_string())
    paths = None if paths is None else pa.array(paths, pa.string())
    return measure(column, split_units(Texts.of(column)), is_code=is_code, paths=paths, **options)


def reason_for(text, kind="web", path=None, **rules):
    scores = scores_of([text], kind == "code", [path])
    return judge(scores, effective_rules(kind, Rules(**rules)))["reason"][0].as_py()


def test_the_samples_are_good_text():
    assert [reason_for(ENGLISH), reason_for(CHINESE), reason_for(PYTHON, "code")] == [None, None, None]
