import sys

from experiments.main import main
from tests.support.interruptions import callback_flag


def test_an_error_in_a_validation_is_the_last_line_and_has_it_alone(cli, recipes, capsys, monkeypatch):
    monkeypatch.setattr(sys, "stderr", sys.stdout)  # as in a terminal, or a trial's log
    fit = ["fit", f"--config={recipes['starrygazer']}", "--trainer.enable_progress_bar=true"]
    assert main([*fit, "--model.lr=1e30", "--trainer.val_check_interval=2"]) == 1
    printed = capsys.readouterr().out
    assert "Validation" in printed
    assert printed.splitlines()[-1].startswith("error: At step 2")


def test_a_resumed_epoch_has_its_number_and_length(cli, recipes):
    fit = ["fit", f"--config={recipes['starrygazer']}", "--trainer.enable_progress_bar=true", "--run_dir=out"]
    cli(*fit, callback_flag("Terminate", step=1), error="")
    assert "Epoch 0: 100%" in cli(*fit)
