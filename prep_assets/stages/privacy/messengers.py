"""QQ numbers and WeChat ids. They have no shape of their own, so the words before them decide.

News and manuals name both services beside figures and English words all the time. So the less the words say
that an account follows, the more the value has to look like one.
"""

import re
from collections.abc import Iterator

from prep_assets.stages.privacy.cues import QUANTITY
from prep_assets.stages.privacy.spans import Span, after, before, fold

_MOST_NUMBERS = 5  # that share one cue
_ROOM = 400  # in bytes: the longest match, all in full-width characters
# Most mentions have no run of letters or digits after them, which spares them all the rest.
_ANY_VALUE = re.compile(rb".{2,70}?(?:[\w-]{5}|\d\d \d|(?:\xef[\xbc\xbd].){3})", re.S)

_QQ = r"q {0,2}q|oicq|扣扣|企[鹅鵝](?=[号號])|q(?=[群号號])|群(?=[号號])|加q"
_WECHAT = r"[微薇v]信|威信(?=[号號:])|加[微薇v][信x]?|wechat|weixin|(?P<initials>[vw]x)"
_NUMBER = r"[1-9]\d{4,10}|(?!(?:19|20)\d\d[ -])[1-9]\d{1,3}(?:[ -]\d{3,6}){1,2}"
# Not the start of a longer word, a decimal, a file name or a call, and no version.
_END = r"(?![\w%=]|[.-]\w|\(\)|://| ?版)"
_CONTACT = re.compile(
    rf"(?:(?P<qq>{_QQ})|{_WECHAT})"
    r"(?:交流群|群|客服|在[线線]|[咨諮][询詢]|[联聯][系繫絡]|好友|同[号號]){0,3}"
    r"(?P<account> ?(?:[帐账帳賬]?[号號][码碼]?|id(?![a-z])))?"
    r"(?P<gap>[是为為]?[ \t]{0,3}(?:(?P<colon>[:∶])[ \t]{0,12}\n{0,2}|[,/-] ?)?[(【「“\"]?)"
    rf"(?:(?P<number>{_NUMBER})|(?P<name>[a-z_][\w-]{{5,19}})(?! ?:)){_END}",
    re.I | re.A,
)
_NEXT_NUMBER = re.compile(rf"(?: ?[,/、或和] ?| {{1,3}})([1-9]\d{{6,10}}){_END}", re.A)
_INSIDE_WORD = re.compile(r"(?:[A-Za-z_@.\\]|(?<!\d{6})\d)\Z")  # a phone may touch the cue
_OTHER_VERB = tuple("增参參附追叠疊更")  # with 加, these ask nobody to add a friend
_INVITATION = re.compile(
    rf"(?:(?<![{''.join(_OTHER_VERB)}])加|[联聯][系繫絡]|[咨諮][询詢]|[关關]注)[一下我他她的个個人]{{0,4}} ?\Z"
)
_COUNTED = re.compile(r" ?(?:[多余餘万萬个個人名位次条條笔筆份家起块塊+]|用[户戶]|[热熱][线線])")
_SOFTWARE = re.compile(
    r"(?:android|iphone|ipad|ios|mac|windows|linux|harmony|ubuntu|java|python|html|web(?:view|hook|socket)"
    r"|oauth|js-?(?:sdk|api)|sdk|api|plugin|err(?:or|code|msg)|(?:app|open|union|mch|user)_?id|callkit|carplay)"
    r"(?:os|pro|max|plus|[_-]?[xv]?\d++)*|(?:wechat|weixin)[a-z_-]*|\w+_(?:token|key|id|type)|(?:wx)?[0-9a-f]{16}",
    re.I,
)
# Where an id may touch its cue. 加VMware, 加vlan100 and wxwidgets310 are single words.
_TOUCHING = re.compile(r"加(?:V(?=[a-z])|[VvWw][Xx])[\w-]*\d", re.A)
_HAN = re.compile("[\u4e00-\u9fff]")


def find_messenger_id(data: bytes, at: int) -> Iterator[Span]:
    """`at` is where the cue starts."""
    if data[at - 1 : at + 1].isalpha() or not _ANY_VALUE.match(data, at):
        return
    tail = after(data, at, _ROOM)
    left, text = fold(before(data, at, 30)), fold(tail)
    if _INSIDE_WORD.search(left) if text[0].isascii() else text[0] == "加" and left.endswith(_OTHER_VERB):
        return
    found = _CONTACT.match(text)
    # With no Chinese near, `vx` is a velocity.
    if not found or (
        found["initials"] and not _HAN.search(left + text[: found.end() + 8].partition("\n")[0])
    ):
        return
    is_invited = text[0] == "加" or bool(_INVITATION.search(left))
    if "," in found["gap"] and not is_invited:
        return
    values: list[tuple[int, int]] = []
    if found["name"] and _is_id(found, left, is_invited):
        values.append(found.span("name"))
    elif found["number"] and _is_number(found, is_invited):
        values.append(found.span("number"))
        while len(values) < _MOST_NUMBERS and (more := _NEXT_NUMBER.match(text, values[-1][1])):
            values.append(more.span(1))
    for start, end in values:
        yield Span(at + len(tail[:start].encode()), at + len(tail[:end].encode()), "messenger_id")


def _is_number(found: re.Match[str], is_invited: bool) -> bool:
    number, is_labelled = found["number"], bool(found["account"] or found["colon"])
    is_counted = QUANTITY.match(found.string, found.end()) or _COUNTED.match(found.string, found.end())
    if len(number) == 5:  # also prices, hotlines and error codes
        return bool(found["qq"]) and is_labelled and not is_counted and not number.endswith("00")
    if len(number) == 6 or not number.isdigit() or number.endswith("0000"):
        return (is_labelled or is_invited) and not is_counted
    is_surname = bool(re.match(r" ?\w(?:先生|小姐|女士|[经經]理|老[师師])", found.string[found.end() :]))
    return is_labelled or is_invited or is_surname or not is_counted


def _is_id(found: re.Match[str], left: str, is_invited: bool) -> bool:
    name, cue = found["name"], found.string[: found.start("name")]
    if found["qq"] or _SOFTWARE.fullmatch(name):
        return False
    if cue[-1] in "VvXxNnTt":
        return bool(_TOUCHING.match(found[0]) or _TOUCHING.match(left[-1:] + found[0]))
    if found["account"] and (found["colon"] or is_invited):
        return True
    if re.search(r"\d" if found["colon"] else r"\d{3}", name):
        return bool(found["account"] or found["colon"] or is_invited or name[1:].islower())
    # A plain word may begin an English phrase, or be a setting's value.
    is_announced = found["account"] or is_invited or (found["colon"] and not cue.isascii())
    return bool(is_announced) and name.islower() and not re.match(" [a-z]", found.string[found.end() :])
