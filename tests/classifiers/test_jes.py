import numpy as np

from classifiers import TypingThresholds, type_branches, type_vessels
from vessel import trace


def typed(mask, votes, **thresholds):
    tracing = trace(mask)
    branches = type_branches(tracing, votes, 8, TypingThresholds(**thresholds))
    return branches, type_vessels(tracing, branches).tolist()


def b1_votes():
    return np.tile(np.float32([0.05, 0.85, 0.05, 0.05])[:, None, None], (1, 32, 32))


def test_neighbours_settle_a_doubtful_vessel():
    mask, votes = np.zeros((256, 256), bool), b1_votes()
    mask[123:126, 100:140] = True
    votes[:, 15] = np.float32([0.52, 0.48, 0, 0])[:, None]
    assert typed(mask, votes)[1] == [1]
    mask[107:110, 100:140] = mask[139:142, 100:140] = True
    assert typed(mask, votes)[1] == [2, 2, 2]


def test_a_narrow_vote_for_b2_is_not_enough():
    mask, votes = np.zeros((256, 256), bool), b1_votes()
    mask[50:53, 20:240] = mask[200:203, 20:240] = True
    votes[:, :16] = np.float32([0, 0.45, 0.55, 0])[:, None, None]
    votes[:, 16:] = np.float32([0, 0.2, 0.8, 0])[:, None, None]
    assert typed(mask, votes)[1] == [3, 3]
    assert typed(mask, votes, nonloop_factor=0.6)[1] == [2, 3]


def test_one_b3_branch_makes_its_vessel_b3():
    mask, votes = np.zeros((256, 256), bool), b1_votes()
    mask[10:240, 50:53] = mask[20:23, 50:240] = mask[230:233, 50:240] = True
    mask[120:132, 50:140] = True
    votes[:, 14:18, 7:] = np.float32([0, 0, 0, 1])[:, None, None]
    branches, vessels = typed(mask, votes)
    assert (np.sum(branches == 4), vessels) == (1, [4])


def test_a_stray_b2_branch_of_the_normal_network_is_type_a():
    mask, votes = np.zeros((256, 256), bool), np.zeros((4, 32, 32), np.float32)
    votes[0, :26], votes[2, 26:] = 1, 1
    mask[242:245, 20:240] = True
    network, loops = mask.copy(), mask.copy()
    for row in range(10, 170, 20):
        network[row : row + 3, 20:240] = True
        loops[row : row + 3, 20:240] = np.arange(220) % 40 < 30
    assert max(typed(network, votes)[1]) == 3
    assert set(typed(network, votes, normal_share=0.7)[1]) == {1}
    assert max(typed(loops, votes, normal_share=0.7)[1]) == 3


def test_no_vessels():
    assert typed(np.zeros((256, 256), bool), b1_votes())[1] == []
