/** The layers that can be added at a place. A search also finds those that don't fit there. */
import { Text, TextInput } from "@mantine/core";
import { IconSearch } from "@tabler/icons-react";
import { type KeyboardEvent, useState } from "react";
import { api } from "../api/client";
import { useApi } from "../api/queries";
import { useSpec } from "../draft/store";
import { dotted, type Path } from "../settings/paths";
import { fieldAt, variants } from "../settings/schema";
import { report } from "../ui/report";
import { add } from "./actions";
import classes from "./LayerMenu.module.css";
import { Glyph, lookOf } from "./looks";

/** Up and down go through the search box and the layers. */
function moveFocus(event: KeyboardEvent<HTMLElement>) {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by) return;
  event.preventDefault();
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>("input, button")];
  stops.at((stops.indexOf(event.target as HTMLElement) + by) % stops.length)?.focus();
}

export function LayerMenu({ gap, onChosen }: { gap: Path; onChosen: () => void }) {
  const spec = useSpec();
  const [search, setSearch] = useState("");
  const [adding, setAdding] = useState(false);
  const body = { spec, path: dotted(gap) };
  const { data: misfits, isPending } = useApi(
    ["misfits", body],
    (signal) => api.POST("/api/layers/misfits", { body, signal }),
    { retry: false, gcTime: 0 },
  );
  const sought = search.trim().toLowerCase();
  const all = [...variants(fieldAt(spec, gap))].map(([type, schema]) => {
    const misfit = misfits?.[type];
    const names = [schema.title ?? "", type].map((name) => name.toLowerCase());
    const tests = [
      names.includes(sought),
      names.some((name) => name.startsWith(sought)),
      names.some((name) => name.includes(sought)),
      schema.description?.toLowerCase().includes(sought),
    ];
    const group = misfit ? "These don’t fit here" : sought ? "Found" : lookOf(schema).group;
    return { type, schema, misfit, group, rank: tests.indexOf(true) };
  });
  const shown = sought
    ? all
        .filter(({ rank }) => rank >= 0)
        .sort((a, b) => +!!a.misfit - +!!b.misfit || a.rank - b.rank)
    : all.filter(({ misfit }) => !misfit && !isPending);
  /** The menu stays until the layer is there, so that nobody edits a net that is about to change. */
  function choose(type: string) {
    if (adding) return;
    setAdding(true);
    void add(gap, type)
      .catch((error: unknown) => report("The layer can't be added", error))
      .finally(() => {
        setAdding(false);
        onChosen();
      });
  }
  return (
    <div className={classes.menu} onKeyDown={moveFocus}>
      <TextInput
        data-autofocus
        size="xs"
        aria-label="Search the layers"
        placeholder="Search all layers"
        leftSection={<IconSearch size={14} aria-hidden />}
        spellCheck={false}
        value={search}
        onChange={(event) => setSearch(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || !sought || !shown[0]) return;
          event.preventDefault();
          choose(shown[0].type);
        }}
      />
      <div className={classes.list} aria-busy={isPending || adding}>
        {[...new Set(shown.map(({ group }) => group))].map((heading) => (
          <div key={heading} role="group" aria-label={heading}>
            <p aria-hidden>{heading}</p>
            {shown
              .filter(({ group }) => group === heading)
              .map(({ type, schema, misfit }) => (
                <button
                  key={type}
                  type="button"
                  aria-label={schema.title}
                  title={misfit ?? schema.description}
                  onClick={() => choose(type)}
                >
                  <Glyph icon={lookOf(schema).icon} size={15} color="var(--accent)" />
                  {schema.title}
                  {misfit && <small>{misfit}</small>}
                </button>
              ))}
          </div>
        ))}
        {sought && !shown.length && (
          <Text size="xs" c="dimmed" p="xs">
            No layer matches that.
          </Text>
        )}
      </div>
    </div>
  );
}
