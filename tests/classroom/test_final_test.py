"""Each person's openings of the test set are their own."""


def test_openings_are_counted_for_each_person(teacher, ada, bob):
    spec = {"data": {"id": "mnist-small"}, "training": {"epochs": 1}}
    hers, his = (f"runs/{one.train(spec)['id']}/evaluation" for one in (ada, bob))
    assert [ada.call("GET", hers, split="test")["test_openings"] for _ in range(2)] == [1, 2]
    bob.refused(404, "GET", hers, split="test")
    assert teacher.call("GET", hers, split="test")["test_openings"] == 1
    assert ada.call("GET", f"{hers}/openings") == {"test_openings": 2}
    assert bob.call("GET", f"{his}/openings") == {"test_openings": 0}
