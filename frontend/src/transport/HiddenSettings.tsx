import { Anchor } from "@mantine/core";
import { dataset } from "../api/catalogue";
import type { Spec } from "../api/types";
import { useSpec } from "../draft/store";
import { differences, dotted, getAt } from "../settings/paths";
import { wholeSpec } from "../settings/schema";
import { useWording } from "../settings/wording";
import { setSimpleView } from "../shell/simpleView";
import classes from "./Transport.module.css";

// The builder, the player and the rate's own control show these.
const IN_SIGHT =
  /^(name|layers|output|start|training\.(epochs|steps)$|optimizer\.learning_rate|loss\.(discriminator|noise_size))/;

/** The dotted paths of the settings that are out of sight and not at their defaults. */
function unusual(spec: Spec): string[] {
  const { id } = spec.data;
  const { optimizer, loss } = spec;
  const plain = wholeSpec({ data: { id } });
  // Another optimizer or cost has other defaults, with which its own settings are compared.
  const types = { optimizer: { type: optimizer.type }, loss: { type: loss.type } };
  const alike = wholeSpec({ data: { id }, ...types });
  const ofData = { data: dataset(id)?.defaults };
  const paths = [plain, alike]
    .flatMap((usual) => differences(usual, spec))
    .filter((path) => differences(getAt(ofData, path), getAt(spec, path)).length)
    .map((path) => dotted(getAt(spec, [...path, "type"]) ? [...path, "type"] : path));
  return [...new Set(paths)].filter((path) => !IN_SIGHT.test(path));
}

/** What the simple view leaves out still applies, so it is named. */
export function HiddenSettings() {
  const spec = useSpec();
  const wording = useWording(spec);
  const paths = unusual(spec);
  if (!paths.length) return null;
  const words = paths
    .flatMap((path) => wording[path] ?? [])
    .map(({ name, value }) => `${name}: ${value}`);
  return (
    <p className={classes.hidden} role="note" aria-label="Other settings">
      Also set · {words.join(" · ") || "…"} ·{" "}
      <Anchor component="button" inherit fw={550} onClick={() => setSimpleView(false)}>
        Show all settings
      </Anchor>
    </p>
  );
}
