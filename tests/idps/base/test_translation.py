import re
import string
import subprocess
import sys
import threading

import pytest

from idps.base import (
    follow_browser,
    language_code,
    may_hold_name,
    pluralize,
    tr,
    tr_stored,
    using_language,
    web_app,
)
from idps.corrections import Correction
from idps.errors import UsageError
from tests import catalogues


def placeholders(text):
    return {name for _, name, _, _ in string.Formatter().parse(text) if name is not None}


@pytest.mark.parametrize("language", catalogues.TRANSLATED)
@pytest.mark.parametrize("area", ["stored", *catalogues.AREAS])
def test_each_message_has_a_translation_with_its_placeholders_and_none_is_stale(language, area):
    used, known = catalogues.extract()[area], catalogues.read(language, area)
    assert known.keys() == used.keys(), "Run python -m tests.catalogues, and translate."
    for english, message in known.items():
        text = message.string[0] if message.pluralizable else message.string
        assert text and not message.fuzzy, english
        assert placeholders(text) == placeholders(
            message.id[1] if message.pluralizable else english
        )
        assert not catalogues.english_in(re.sub(r"{\w+}", "", text)), english


def test_a_language_holds_in_its_own_block_and_thread_only():
    seen = []
    with using_language("ja-JP"):
        thread = threading.Thread(target=lambda: seen.append(tr("No call")))
        thread.start()
        thread.join()
        seen += [tr("No call"), pluralize("{count} frame", "{count} frames", 1200)]
    assert [*seen, tr("No call")] == ["No call", "判定不能", "画像 1,200 枚", "No call"]
    assert language_code("zh_CN") == "zh"
    with pytest.raises(UsageError, match="Japanese"):
        language_code("jp")


def test_stored_text_is_translated_with_its_values_and_unknown_text_is_kept():
    corrections = Correction(
        left_out=True, flatness=0.4, background_color=0, um_per_px=3
    ).describe()
    with using_language("zh"):
        assert tr_stored("no frame could be assessed (filled with glare; too dark)") == (
            "所有图像均无法评估（反光过多；图像过暗）"
        )
        assert tr_stored("vessels set to B2 (3 times)") == "血管改判为 B2 型（3 次）"
        assert not catalogues.english_in(" ".join(map(tr_stored, corrections)))
        fitted = (
            "Fitted on the pathology of 24 lesions (9 SM2-3) of 24 patients; cross-validated on "
            "them, and not validated on an outside cohort. These lesions showed nothing beyond the "
            "prior, so it was only recalibrated to them."
        )
        assert not catalogues.english_in(tr_stored(fitted))
        assert tr_stored("a reason {from} a later release") == "a reason {from} a later release"


@pytest.mark.parametrize(
    ("accepted", "forced", "shown"),
    [
        ("zh-CN,zh;q=0.9,en;q=0.8", None, "无法判定"),
        ("de,en;q=0.5,ja;q=0.8", None, "判定不能"),
        ("en-US,ja;q=0.8", None, "No call"),
        ("", None, "No call"),
        ("en", "ja", "判定不能"),
    ],
)
def test_a_local_page_and_its_scripts_follow_the_browser(accepted, forced, shown):
    app = web_app()
    follow_browser(app, forced)
    app.get("/")(lambda: tr("No call"))
    client, headers = app.test_client(), {"Accept-Language": accepted}
    assert client.get("/", headers=headers).text == shown
    assert (shown in client.get("/translation.js", headers=headers).text) == (shown != "No call")
    assert tr("No call") == "No call"


def test_english_loads_no_catalogue():
    code = "import sys, idps.base; idps.base.tr('No call'); sys.exit('babel' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    "id_", ["001", "Case 12/lesion_2", "P-07b", "病例３", "第2例", "症例1病変A", "No.1 A.case"]
)
def test_a_plain_id_is_no_name(id_):
    assert not may_hold_name(id_, id_)


@pytest.mark.parametrize(
    "id_",
    ["Zhang_San", "case1-Li", "张 三", "病例1王", "やまだ", "Casey/1", "É", "Z.W. 12", "T・Y"],
)
def test_any_other_word_may_be_a_name(id_):
    assert may_hold_name(id_, id_)
