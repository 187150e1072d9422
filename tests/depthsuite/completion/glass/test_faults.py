import torch

from depthsuite import GlassFaults


def pane(frames=64):
    glass = torch.zeros(frames, 1, 48, 64, dtype=torch.bool)
    glass[..., 8:40, 8:56] = True
    front = torch.full(glass.shape, 2.0)
    return {"depth": front, "behind": front + 2 * glass, "glass": glass, "objects": glass.short()}


def test_readings_on_glass_fail_in_all_four_ways():
    torch.manual_seed(0)
    readings = GlassFaults(see_through=0).readings(pane())
    inner = readings[..., 18:30, 18:46]
    missing, of_glass, of_behind = inner == 0, (inner - 2).abs() < 0.05, (inner - 4).abs() < 0.1
    for kind in (missing, of_glass, of_behind, ~(missing | of_glass | of_behind)):
        assert kind.float().mean() > 0.05
    assert (readings[..., :2, :] - 2).abs().median() < 0.01


def test_the_settings_turn_the_faults_off():
    batch = pane(4)
    faults = GlassFaults(see_through=1, rough_mask=0)
    assert (faults.readings(batch)[..., 14:34, 14:50] - 4).abs().max() < 0.15
    assert torch.equal(faults.mask(batch["glass"]), batch["glass"])
