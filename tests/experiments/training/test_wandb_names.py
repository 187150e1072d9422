"""What a run is called in W&B."""

from experiments.training.wandb_names import run_name


def test_a_run_without_labels_is_named_after_its_folder():
    config = {"study": None, "variant": None, "seed_everything": 1}
    assert run_name("fit", config, "nyu") == "nyu/seed-1"
    assert run_name("test", config, "nyu") == "nyu/seed-1/test"
