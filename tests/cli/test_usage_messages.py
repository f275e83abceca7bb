"""Help text, and errors for common usage mistakes."""


def test_unknown_project_error_lists_existing_projects(invoke_cli, context):
    assert "Pass --project with one of: default." in invoke_cli("export", "--project", "news", exit_code=1).stderr


def test_empty_data_directory_error_names_path(invoke_cli, tmp_path):
    stderr = invoke_cli("export", "--data", tmp_path / "typo", exit_code=1).stderr
    assert "typo" in stderr and "Check --data" in stderr


def test_help_does_not_truncate_command_summaries(invoke_cli):
    for group in ((), ("experiment",), ("release",), ("user",)):
        assert "..." not in invoke_cli(*group, "--help").stdout.partition("Commands:")[2]
