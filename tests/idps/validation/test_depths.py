import pytest
from hypothesis import given
from hypothesis import strategies as st

from idps.validation.depths import ADVANCED, DEEP, NO_CANCER, SHALLOW, Unclear, read_depth

SPELLINGS = {
    SHALLOW: "EP|LPM|MM|SM1|M1|M2|m3|Tis|pTis|HGIN|pT1a-MM|pT1a|T1a(LPM)|T1b-SM1|EP-SM1"
    "|EP/LPM|MM-SM1|pT1aN0M0|SCC in situ"
    "|M1-M3|M1–3|M3 MM|SM 200um|SM1 (150 µm)|sm≤200μm|SM <200um|SM 0.2 mm|ＳＭ１|pSM1|shallow"
    "|pT1a-LPM, ly0, v0, HM0, VM0|high-grade intraepithelial neoplasia|黏膜肌层|粘膜固有層"
    "|pT1a-MM N0 M1|SM 1|M2 - M3|M-2|SM-1|≤SM1|SM1以浅|SM1 or shallower|MM, 15mm"
    "|0-IIc, pT1a-MM|pT1a-LPM, ly(-), v(-)|Type 0-Ⅱb+Ⅱa, 12×8mm, SCC, pT1a-EP, INFa, Ly0, V0, pHM0"
    "|Mt, 0-IIc, 18 mm, 扁平上皮癌, pT1b-SM1(150μm), 脈管侵襲なし, 断端陰性|"
    "粘膜筋板に達する|MM, 4 mm|ly0v0 pT1a-EP, 1/2周|黏膜下层（SM1，150μm）"
    "|食管中分化鳞状细胞癌，侵及黏膜肌层，未见脉管侵犯，水平及垂直切缘阴性|鳞癌，局限于黏膜固有层"
    "|高级别上皮内瘤变，局灶癌变，浸润至黏膜固有层|侵及黏膜肌层，未累及黏膜下层"
    "|重度异型增生|高異型度上皮内腫瘍"
    "|Well differentiated squamous cell carcinoma confined to the lamina propria; margins negative"
    "|SM1, VM0 (500um)|SM1，距基底切缘0.5mm|SM1, size 4 mm|SM1, 15 mm|黏膜固有層|扁平上皮内癌"
    "|pT1a-MM ly- v-|pT1a-LPM, UL(-), R0, eCura A|pT1a-MM, L0, V0, en bloc|pT1a-DMM|pT1a-SMM"
    "|pT1a-MM、D2-40(-)、治癒切除|intraepithelial carcinoma",
    DEEP: "SM2|SM3|sm 2|SM2-3|SM2/SM3|SM2 - 3|pT1b-SM2|SM 350um|SM350μm|SM 201 um"
    "|T1b (SM2, 1,200 µm)|黏膜下层 400微米"
    "|SM >200um|SM 0.35mm|SM 0,35 mm|SM1.5mm|≥SM2|SM2以深|SM2 or deeper|deep|pT1b SM2 N1 M0"
    "|SM2-350um|SM2,350um|SM-350um|pT1b_SM2|SM 0,350 mm|SM-2|SM-1 mm|SM2, 15 mm"
    "|0-Is, pT1b-SM2, ly(+), v1a|pT1b, depth 4 mm|鳞癌，浸润至黏膜下层，浸润深度约0.45mm|SM2, 4 mm"
    "|（食管ESD标本）鳞癌，浸润至黏膜下层（浸润深度约350μm）|pT1b-SM2, budding grade 1"
    "|距黏膜肌层350微米|粘膜筋板から600μm|pT1b-SM2（ＳＭ浸潤距離 1200μm）|SCC pT1b-SM2 with HGIN"
    "|Carcinoma invades the submucosa, 1.2 x 0.8 cm, depth of invasion 1.5 mm, no LVI",
    ADVANCED: "T2|pT3|pT4a|MP|pT2-MP|AD|固有肌层|pT2N1M1",
    NO_CANCER: "LGIN|low grade dysplasia|esophagitis|no cancer|benign|低级别上皮内瘤变|pT0",
}


@pytest.mark.parametrize("side", SPELLINGS)
def test_spellings(side):
    for text in SPELLINGS[side].split("|"):
        assert read_depth(text) <= side, text


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (
            "T1b|SM|pT1b-SM|T1|SM1/SM2|SM1-2|SM ≥200um|SM <500um|SM >100um|黏膜下层|SM 1.200 um"
            "|SM1,150um|SM 1 150 um|T1b 12mm|SM, 15 mm|SM 0.35um|pT1b, 4 mm|pT1b 2mm"
            "|SM 4 mm|SM 1，200μm"
            "|SM1, 1.2 mm|黏膜下层，3毫米|pT1b, 0.4cm"
            "|pT1b, 直径0.8mm|pT1b, VM0 500um|pT1b，距切缘0.1mm",
            "which side",
        ),
        ("T1a-SM2|SM1 350um|SM2 150um|T1b-MM|MM 350um|T2-SM3|Tis-MM", "contradicts"),
        ("MM or SM2|LGIN/HGIN|SM3-MP", "more than one"),
        (
            "SM2?|SM4|SM 350|350um|≥SM1|SM1+|cT1b-SM2|not SM2|at least MM|SCC|1|SM 100-300um|<SM2"
            "|SM 100 - 300um|SM 100 to 300um|SM 100/300um|SCC with HGIN|SM2(-)|突破黏膜肌层"
            "|可疑侵及黏膜下层|粘膜筋板を越える|through the muscularis mucosae"
            "|SM2疑い|上皮内腫瘍|至少SM1"
            "|0-IIc|黏膜下浅层|癌未侵及黏膜肌层|深于黏膜肌层|粘膜筋板以深|MM, SM(+)",
            "not a depth",
        ),
    ],
)
def test_nothing_is_guessed(texts, message):
    for text in texts.split("|"):
        with pytest.raises(Unclear, match=message):
            pytest.fail(f"{text} was read as {read_depth(text)}")


@given(
    st.integers(1, 5000), st.sampled_from(["SM {}um", "sm{} µm", "pT1b ({}μm)", "SM: {} microns"])
)
def test_the_cut_is_at_200_um(distance, form):
    if distance > 3 or not form.startswith("sm"):
        assert (read_depth(form.format(distance)) == DEEP) == (distance > 200)
