import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from websockets.exceptions import ConnectionClosed

from nablab.client import Client, NablabError
from tests.servers import PATIENCE, receive
from tests.specs import ENDLESS, small


def assert_cut_off(socket):
    with pytest.raises(ConnectionClosed) as closed:
        receive(socket, lambda _: False)
    assert closed.value.rcvd.code == 4401


def test_a_visitor_joins_and_the_cookie_signs_them_in(teacher):
    browser = teacher.holding(None)
    assert (browser.me()["classroom"], browser.me()["role"]) == (True, "visitor")
    assert "return code" in browser.refused(401, "GET", "runs")
    typed = teacher.code.lower().replace("-", " ")
    response = browser.http.post("/api/classroom/join", json={"code": typed, "name": " Zoë  李 "})
    assert {"HttpOnly", "SameSite=strict", "Path=/"} <= {
        *response.headers["set-cookie"].split("; ")
    }
    me = browser.me()
    assert (me["role"], me["student"]["name"]) == ("student", "Zoë 李")
    assert (me["limits"]["runs"], me["usage"]) == (2, {"memory": 0, "disk": 0, "runs": 0})
    [listed] = teacher.call("GET", "classroom")["students"]
    assert listed.keys() == {"id", "name", "joined", "removed", "online", "usage"}
    assert me["student"].keys() == {"id", "name", "joined", "removed"}

    browser.call("POST", "classroom/sign-out")
    assert not browser.http.cookies
    teacher.holding(response.json()["token"]).refused(401, "GET", "runs")


def test_the_cookie_covers_the_pages_folder_behind_a_proxy(teacher):
    response = teacher.holding(None).http.post(
        "/api/classroom/join",
        json={"code": teacher.code, "name": "Ada"},
        headers={"Referer": f"{teacher.url}/a/b/?join=x/y"},
    )
    assert "Path=/a/b" in response.headers["set-cookie"].split("; ")


@pytest.mark.parametrize("name", ["Ada", " aDA", "\uff21da", "A\u200dda"])
def test_typing_a_name_takes_nobody_over(teacher, ada, name):
    body = {"code": teacher.code, "name": name}
    assert "return code" in teacher.holding(None).refused(409, "POST", "classroom/join", body)


@pytest.mark.parametrize("name", ["", " \u200d", "x" * 61, "a\x00b", "a\u202eb"])
def test_names_that_would_disturb_a_page_are_refused(teacher, name):
    body = {"code": teacher.code, "name": name}
    [problem] = teacher.holding(None).refused(422, "POST", "classroom/join", body)
    assert problem["loc"] == ["name"]


def test_a_return_code_leads_back_until_it_is_replaced(teacher, ada):
    run = ada.start(small(), paused=True)
    teacher.call("PATCH", "classroom", {"open": False})
    elsewhere = teacher.holding(None)
    body = {"code": teacher.code, "name": "Late"}
    assert "closed" in elsewhere.refused(403, "POST", "classroom/join", body)
    elsewhere.call("POST", "classroom/return", {"code": ada.return_code})
    assert elsewhere.run(run)["owner"] == ada.id

    own = ada.call("POST", "classroom/me/return-code")["return_code"]
    with ada.socket(run) as socket:
        new = teacher.call("POST", f"classroom/students/{ada.id}/return-code")["return_code"]
        assert_cut_off(socket)
    for old in (ada.return_code, own, ""):
        assert elsewhere.http.post("/api/classroom/return", json={"code": old}).is_client_error
    elsewhere.refused(401, "GET", "runs")
    assert elsewhere.call("POST", "classroom/return", {"code": new})["student"]["id"] == ada.id


def test_a_new_code_shuts_out_only_newcomers(teacher, ada):
    old = teacher.code
    assert teacher.call("POST", "classroom/code")["code"] != old
    late = teacher.holding(None).http.post("/api/classroom/join", json={"code": old, "name": "Bob"})
    assert "isn't the class's code" in late.json()["detail"]
    assert ada.me()["role"] == "student"


def test_wrong_codes_are_limited_whatever_the_address_and_the_right_one_still_works(teacher):
    guesser = teacher.holding(None).http
    statuses = [
        guesser.post(
            "/api/classroom/join",
            json={"code": "WRONG", "name": "Eve"},
            headers={"X-Forwarded-For": f"192.0.2.{n}"},
        ).status_code
        for n in range(16)
    ]
    assert set(statuses) == {403, 429}
    assert teacher.join("Ada").me()["role"] == "student"


def test_a_flood_of_wrong_codes_keeps_no_other_address_out(teacher):
    async def scene(code):
        async def post(address, code):
            forwarded = {"X-Forwarded-For": address}  # as a proxy on the server's machine adds it
            return await http.post(path, json={"code": code, "name": "Ada"}, headers=forwarded)

        path, limits = f"{teacher.url}/api/classroom/join", httpx.Limits()
        async with httpx.AsyncClient(limits=limits, timeout=PATIENCE, trust_env=False) as http:
            flood = [asyncio.create_task(post("192.0.2.200", "WRONG")) for _ in range(300)]
            for answer in asyncio.as_completed(flood):
                if "Try again in a moment" in (await answer).text:  # its line is full
                    break
            answer = await post("192.0.2.201", code)
            waiting = sum(task.cancel() for task in flood)
            await asyncio.wait(flood)
            return answer.status_code, waiting > 0

    assert asyncio.run(scene(teacher.code)) == (200, True)


def test_a_rush_fills_the_class_and_no_more(teacher):
    visitor, code = teacher.holding(None), teacher.code

    def join(n):
        return visitor.http.post("/api/classroom/join", json={"code": code, "name": f"No. {n}"})

    with ThreadPoolExecutor(8) as pool:
        answers = sorted(pool.map(join, range(8)), key=lambda answer: answer.status_code)
    assert [answer.status_code for answer in answers] == [200] * 5 + [409] * 3
    assert "full" in answers[-1].json()["detail"]


def test_removal_cuts_a_student_off_at_once_and_keeps_their_work(teacher, ada, bob):
    run, others = ada.start(small(ENDLESS, pace=50)), bob.start(small(ENDLESS, pace=50))
    sweep = ada.call("POST", "sweeps", {"spec": small(ENDLESS), "vary": {}, "seeds": 2})["id"]
    with ada.socket(run) as socket, bob.socket(others) as bobs:
        socket.recv(PATIENCE)
        teacher.call("DELETE", f"classroom/students/{ada.id}")
        assert_cut_off(socket)
        step = bob.run(others)["step"]
        receive(bobs, lambda message: message["type"] == "metrics" and message["step"][-1] > step)
    ada.refused(401, "GET", "runs")
    assert teacher.run(run)["status"] == "paused"
    assert teacher.call("GET", f"sweeps/{sweep}")["status"] == "failed"
    assert [one["name"] for one in teacher.call("GET", "classroom")["removed"]] == ["Ada"]

    code = teacher.call("POST", f"classroom/students/{ada.id}/return-code")["return_code"]
    back = teacher.holding(None)
    back.call("POST", "classroom/return", {"code": code})
    assert back.call("POST", f"runs/{run}/resume")["status"] != "paused"


def test_erasing_leaves_nothing_and_frees_the_name(teacher, ada):
    data, run = ada.upload(), ada.train(small())["id"]
    sweep = ada.call("POST", "sweeps", {"spec": small(), "vary": {}, "seeds": 1})["id"]
    teacher.call("DELETE", f"classroom/students/{ada.id}", erase=True)
    for path in (f"runs/{run}", f"sweeps/{sweep}", f"datasets/{data}"):
        teacher.refused(404, "GET", path)
    assert not (teacher.home / "uploads" / data).exists()
    assert ada.id.encode() not in (teacher.home / "classroom.sqlite").read_bytes()
    assert teacher.join("Ada").call("GET", "runs")["total"] == 0


def test_a_script_works_with_a_token_of_its_own(teacher, ada, bob):
    client = Client(teacher.url, token=ada.call("POST", "classroom/me/token")["token"])
    ada.call("POST", "classroom/sign-out")
    run = client.start(small()).wait()
    assert (run.info()["owner"], len(run.predict([[0, 0]])["labels"])) == (ada.id, 1)
    with pytest.raises(NablabError, match="no run"):
        client.run(bob.start(small(), paused=True))


def test_whoever_is_signed_out_learns_the_true_cause(teacher, ada, bob):
    teacher.call("POST", f"classroom/students/{ada.id}/return-code")
    teacher.call("DELETE", f"classroom/students/{bob.id}")
    causes = [one.me()["revoked"] for one in (ada, bob, teacher.holding(None))]
    assert causes == ["new_return_code", "removed", None]
    again = {"code": teacher.code, "name": "bob"}
    assert "initial" not in teacher.holding(None).refused(403, "POST", "classroom/join", again)


@pytest.mark.parametrize("name", ["Instructor", " the INSTRUCTOR.", "Instruc\u200dtor 2"])
def test_nobody_joins_as_the_instructor(teacher, name):
    joining = {"code": teacher.code, "name": name}
    [problem] = teacher.holding(None).refused(422, "POST", "classroom/join", joining)
    assert "your own name" in problem["msg"]
