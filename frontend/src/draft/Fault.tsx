import { Button, Code } from "@mantine/core";
import type { ReactNode } from "react";
import { useSession } from "../session/store";
import { getAt, isObject, setAt } from "../settings/paths";
import { choices, fieldAt, wholeSpec } from "../settings/schema";
import type { Problem } from "./check";
import { breach, useLocks } from "./locks";
import { edit, useSpec } from "./store";

/** What is wrong with the draft, and a button for the fix if the server offers one. */
export function Fault({ problem, otherwise }: { problem: Problem; otherwise?: ReactNode }) {
  const spec = useSpec();
  const locks = useLocks();
  const { path, message, fix } = problem;
  const faulty = getAt(spec, path);

  function wording([name, value]: [string, unknown]): string {
    const schema = fieldAt(spec, name === "type" ? path : [...path, name]);
    const title = (schema.title ?? name).toLowerCase();
    if (value === null) return `Clear ${title}`;
    if (typeof value === "object") return `Change ${title}`;
    const text = `${value as string | number}`;
    return `Set ${title} to ${choices(schema).get(text)?.title ?? text}`;
  }

  const kept = fix && "type" in fix ? {} : (faulty as object);
  const fixed = fix && isObject(faulty) && setAt(spec, path, { ...kept, ...fix });

  return (
    <>
      <span>
        {typeof faulty !== "object" && <b>{fieldAt(spec, path).title}: </b>}
        <Message text={message} />
      </span>
      {fixed && !breach(locks, fixed) ? (
        <Remedy onClick={() => edit(wholeSpec(fixed))}>
          {Object.entries(fix).map(wording).join(". ")}
        </Remedy>
      ) : (
        otherwise
      )}
    </>
  );
}

/** A line that quotes the user's own code is set as code. */
export function Message({ text }: { text: string }) {
  return text.split("\n").map((line, index) =>
    /^[^:]+, line \d+/.test(line) && index ? (
      <Code key={index} display="block" mt={4} style={{ overflowWrap: "anywhere" }}>
        {line}
      </Code>
    ) : (
      (index ? " " : "") + line
    ),
  );
}

export function Remedy(props: { onClick: () => void; children: ReactNode }) {
  const watching = useSession(({ setAside }) => !!setAside);
  const wrapping = { root: { height: "auto", minHeight: 24 }, label: { whiteSpace: "normal" } };
  return (
    !watching && <Button size="compact-xs" variant="default" py={4} styles={wrapping} {...props} />
  );
}
