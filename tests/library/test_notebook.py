from tests.library.notebook import check_notebook


def test_the_example_notebook_runs_in_a_real_kernel(tmp_path):
    check_notebook(tmp_path)
