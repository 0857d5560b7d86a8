import subprocess
import sys

import pytest

from prep_assets.config.rules import LANGUAGES
from prep_assets.stages.quality import language
from prep_assets_tests.test_quality_texts import CHINESE, ENGLISH, PYTHON, reason_for, scores_of

TRADITIONAL = "社區圖書館將於下月整修，期間改於活動中心提供還書服務。"
FOREIGN = {
    "ja": "明日は図書館が休みです。本を返したい方は、入口の横にある箱に入れてください。"
    "来週の月曜日からは、いつもどおり朝九時に開きます。",
    "ko": "내일은 도서관이 문을 닫습니다. 책을 반납하실 분은 입구 옆에 있는 상자에 넣어 주세요."
    " 다음 주 월요일부터는 아홉 시에 엽니다.",
    "fr": "La bibliothèque sera fermée demain. Déposez vos livres dans la boîte à côté de l'entrée.",
    "de": "Die Bibliothek bleibt morgen geschlossen. Bitte legen Sie die Bücher in den Kasten.",
    "vi": "Ngày mai thư viện đóng cửa. Bạn đọc có thể trả sách vào chiếc thùng đặt bên cạnh cổng chính.",
    "ru": "Завтра библиотека будет закрыта. Книги можно оставить в ящике, который стоит рядом со входом.",
    "ar": "ستكون المكتبة مغلقة غدا. يمكنكم وضع الكتب في الصندوق الموجود بجانب المدخل الرئيسي.",
    "th": "พรุ่งนี้ห้องสมุดจะปิดให้บริการ ผู้ที่ต้องการคืนหนังสือสามารถใส่ไว้ในกล่องข้างทางเข้าได้",
    "hi": "कल पुस्तकालय बंद रहेगा। आप अपनी किताबें दरवाज़े के पास रखे डिब्बे में डाल सकते हैं।",
}


def found(text, **options):
    row = scores_of([text], **options).to_pylist()[0]
    return "-".join(filter(None, (row["language"], row["script"])))


@pytest.mark.parametrize("detector", ["auto", "langdetect"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TRADITIONAL, "zh-Hant"),
        (CHINESE, "zh-Hans"),
        ("明日は図書館が休みです。", "ja"),
        ("把 Docker image 推到 registry 之后，再用 kubectl rollout restart 重启服务。", "zh-Hans"),
        ("天地玄黃，宇宙洪荒。日月盈昃，辰宿列張。", "zh-Hant"),
        ("山中有水", "zh"),
        ("2031-04-05 ++ 88% ...", "unknown"),
        ("", "unknown"),
        (ENGLISH, "en"),
        (f"{ENGLISH} The sign reads 东门步行桥.", "en"),
        (f"\x01\x85\ufffe\U0010ffff{FOREIGN['fr']}", "fr"),
        (f"{CHINESE[:39]}\n```\n{ENGLISH}\n{ENGLISH}\n```", "zh-Hans"),
        (f"{FOREIGN['de']}\n```\n{PYTHON * 20}```", "de"),
        (f"```\n{PYTHON}```", "code"),
        ("| 车站 | 时间 |\n|---|---|\n| 东门 | 八点 |", "zh-Hans"),
        *((text, code) for code, text in FOREIGN.items()),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_language(text, expected, detector):
    assert found(text, detector=detector) == expected


@pytest.mark.parametrize("code", FOREIGN)
def test_other_languages_are_dropped_only_when_asked(code):
    assert reason_for(FOREIGN[code]) is None
    assert reason_for(FOREIGN[code], languages=("zh", "en")) == "language"


def test_a_long_text_is_not_judged_by_its_opening():
    assert found(f"{ENGLISH} " + f"{FOREIGN['fr']} " * 200) == "fr"


def test_langdetect_gives_one_answer_for_an_unclear_text():
    assert len(set(scores_of(["radio taxi hotel piano"] * 20, detector="langdetect")["language"])) == 1


def test_langdetect_takes_over_where_cld2_is_not_installed(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycld2", None)
    assert language.detector_in_use("auto") == "langdetect"
    assert found(FOREIGN["fr"]) == "fr"


def test_every_language_that_langdetect_reports_can_be_asked_for():
    assert {code for codes in language._LANGDETECT_SCRIPTS.values() for code in codes.split()} <= LANGUAGES


def test_verdicts_and_scores_load_no_more_than_they_need():
    script = """
import sys, prep_assets.stages.quality.verdicts
assert "numba" not in sys.modules
import prep_assets.stages.quality.scores
assert "langdetect" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
