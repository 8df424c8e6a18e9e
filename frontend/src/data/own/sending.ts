/** Sending a file with progress, which `fetch` can't report. */
import { address, answer, api } from "../../api/client";
import type { Dataset } from "../../api/types";
import { type Choices, useOwn } from "./store";

const POLL_MS = 200;

/** Lines that were put back, or left out, stay so. */
export function withChoices(before: Choices, more: Choices): Choices {
  const given = Object.entries(more).filter(([, value]) => value !== null);
  const lines = (name: "keep" | "skip") => [...(before[name] ?? []), ...(more[name] ?? [])];
  return { ...before, ...Object.fromEntries(given), keep: lines("keep"), skip: lines("skip") };
}

export function formWith(file: File, choices: Choices): FormData {
  const form = new FormData();
  for (const [name, value] of Object.entries(choices)) {
    for (const one of [value ?? []].flat()) form.append(name, String(one));
  }
  form.set("file", file);
  return form;
}

/** Null if it was cancelled. */
export async function send(file: File, choices: Choices): Promise<Dataset | null> {
  const [request, form] = [new XMLHttpRequest(), formWith(file, choices)];
  const ticket = Math.random().toString(36).slice(2);

  let [cancelled, timer] = [false, 0];
  const cancel = () => {
    cancelled = true;
    // Once it is all sent the server will keep it, so its id is awaited, to delete it by.
    if (!timer) request.abort();
    clearInterval(timer);
    useOwn.setState({ progress: null });
  };
  const tell = (message: string, share: number | null) => {
    if (cancelled || request.readyState === request.DONE) return;
    useOwn.setState({ progress: { message, share, cancel } });
  };
  const poll = () =>
    answer(api.GET("/api/datasets/progress/{ticket}", { params: { path: { ticket } } })).then(
      (progress) => progress && tell(progress.message, progress.share),
      () => {}, // the upload itself reports a lost connection
    );

  request.upload.onprogress = ({ loaded, total }) => tell(`Sending ${file.name}`, loaded / total);
  request.upload.onload = () => (timer = window.setInterval(() => void poll(), POLL_MS));
  request.open("POST", address(`api/datasets?ticket=${ticket}`));
  request.responseType = "json";
  tell(`Sending ${file.name}`, 0);
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(form);
  });
  clearInterval(timer);
  const [body, status] = [request.response as Dataset, request.status];
  if (cancelled) {
    if (status === 201) await api.DELETE("/api/datasets/{id}", { params: { path: body } });
    return null;
  }
  useOwn.setState({ progress: null });
  if (!status) throw new Error("It couldn't be sent.");
  const response = new Response(null, { status });
  return answer(Promise.resolve({ data: body, error: body, response }));
}
