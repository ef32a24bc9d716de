import cv2
import numpy as np

from idps.inputs import Field, find_field
from idps.live.field_tracking import FieldTracker, TextBlanker, crop_field
from tests.clips import live, with_overlays


def field(left):
    return Field((left, 0, 900, 500), (), (960, 540))


def named(screen, at=(520, 300), colour=(255, 255, 255)):
    return cv2.putText(screen.copy(), "SMITH JOHN 0074711", at, 0, 0.7, colour, 1, cv2.LINE_AA)


def blanked(frames):
    blanker = TextBlanker(540)
    views = [pair for n, rgb in enumerate(frames) for pair in blanker.feed(rgb, n / 25, n)]
    views += blanker.flush()
    assert [tag for _, tag in views] == list(range(len(frames)))
    return [view for view, _ in views]


def shown_at(view, x, y):
    left, top = view.field.box[:2]
    return view.inside[round((y - top) / view.scale), round((x - left) / view.scale)]


def test_the_field_holds_through_a_dark_moment_and_follows_a_lasting_change():
    framer = FieldTracker()
    lefts = [300, 305, 500, 300, *[400] * 6]
    held = [framer.update(field(left), n / 8).box[0] for n, left in enumerate(lefts)]
    assert held == [300] * 8 + [400] * 2


def test_the_page_s_picture_is_the_field_alone(screens):
    screen = next(with_overlays(screens))
    assert crop_field(screen, find_field(screen), 310).shape == (270, 310, 3)


def test_text_is_blanked_from_the_frame_in_which_it_appears(screens):
    frames = list(live(screens[0], 16))
    faint = [named(frame, colour=(60, 40, 30)) for frame in frames]
    views = blanked(frames[:13] + faint[13:])
    assert shown_at(views[0], 600, 292)
    assert not any(shown_at(view, x, 292) for view in views[13:] for x in (530, 600, 720))
    assert all(view.inside.mean() > 0.7 for view in views)


def test_a_name_where_the_field_has_just_been_is_never_shown(screens):
    smaller = np.zeros_like(screens[0])
    smaller[:, 560:] = cv2.resize(screens[0][:, 340:], (400, 540))
    views = blanked([screens[0]] * 2 + [cv2.putText(smaller, "LI", (420, 300), 0, 1, (255,) * 3)])
    assert shown_at(views[0], 430, 290)
    assert not shown_at(views[2], 430, 290)


def test_a_list_of_patients_and_a_black_screen_have_no_view(screens):
    menu = np.full_like(screens[0], (200, 205, 220))
    for row in range(60, 500, 50):
        menu = named(menu, (100, row), (0, 0, 0))
    views = blanked([screens[0], menu, 0 * menu, None, screens[0]])
    assert [view is None for view in views] == [False, True, True, True, False]
