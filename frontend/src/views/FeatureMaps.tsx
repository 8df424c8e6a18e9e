import { Group } from "@mantine/core";
import { IconChevronLeft, IconChevronRight } from "@tabler/icons-react";
import { use } from "react";
import type { Layer, Spec, Wire } from "../api/types";
import { caption } from "../builder/looks";
import { listsIn, placeOf } from "../builder/tree";
import { useChecked } from "../draft/check";
import { getAt, type Path } from "../settings/paths";
import { Dialog } from "../ui/Dialog";
import { brief, count } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import classes from "./FeatureMaps.module.css";
import { Outputs } from "./Outputs";
import { Picture } from "./Picture";
import { bytesOf, indices, signed } from "./pixels";
import { ColourScale } from "./Plot";
import { useExample, usePicked } from "./store";
import { heldOut, OtherRunContext, useClasses, useOutline, useShownSpec } from "./subject";
import { useInside } from "./useView";

type Shown = Wire["LayerPictures"];

/** "16 filters", or "12 of 16 filters". */
export function tally({ shows, units, pictures }: Shown): string {
  const noun = {
    filters: "filter",
    weights: "unit",
    maps: "map",
    activations: "unit",
    steps: "unit",
  }[shows];
  const shown = shows === "steps" ? pictures.height : pictures.count;
  const some = shown < units ? `${shown} of ` : "";
  return `${some}${count(units)} ${noun}${units === 1 ? "" : "s"}`;
}

/** One image's way through the net, layer by layer. */
export function FeatureMaps() {
  const opened = usePicked((picked) => picked.opened);
  if (opened === null) return null;
  return (
    <Dialog
      title="Inside the net"
      width={1080}
      onClose={() => usePicked.setState({ opened: null })}
    >
      <LayerByLayer />
    </Dialog>
  );
}

/** Each layer's title, by the name that the server gives it. */
function titles(spec: Spec, list: Path): [string, string][] {
  return (getAt(spec, list) as Layer[]).flatMap((layer, i) => {
    const path = [...list, i];
    const inner = listsIn(layer, path).flatMap((one) => titles(spec, one));
    return [[placeOf(path), caption(spec, path).title], ...inner];
  });
}

/** Those of the layers within a pretrained net, which are in no spec. */
const ownTitles = (summaries: Wire["LayerSummary"][]): [string, string][] =>
  summaries.flatMap(({ name, title, children }) => [
    [name, title ?? ""],
    ...ownTitles(children ?? []),
  ]);

const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });

function LayerByLayer() {
  const [{ ref }, inside] = useInside(true);
  const opened = usePicked((picked) => picked.opened);
  const drafted = useChecked(({ layers }) => layers);
  const summaries = use(OtherRunContext)?.blueprint.layers ?? drafted;
  const named = new Map([...ownTitles(summaries), ...titles(useShownSpec(), ["layers"])]);
  const row = (layer: Shown, title: string) => (
    <div
      key={layer.name + layer.shows}
      ref={layer.name === opened && layer !== inside?.first ? reveal : undefined}
      className={classes.layer}
      data-inner={(layer.name.includes(".") && layer !== inside?.first) || undefined}
    >
      <div>
        <b>{layer.name}</b> {title} <small>{tally(layer)}</small>
      </div>
      <Tiles layer={layer} label={`Layer ${layer.name}, ${title}: ${tally(layer)}`} />
    </div>
  );
  return (
    <div ref={ref} className={classes.journey}>
      {inside && <Subject inside={inside} />}
      <div className={classes.layers} tabIndex={0} role="group" aria-label="Layers">
        {inside?.first && row(inside.first, "Weights")}
        {inside?.layers.slice(0, -1).map((layer) => row(layer, named.get(layer.name) ?? ""))}
      </div>
    </div>
  );
}

function Tiles({ layer, label }: { layer: Shown; label: string }) {
  const { pictures, shows } = layer;
  function note(i: number) {
    const scale = pictures.scales?.[i] ?? 0;
    if (shows !== "activations") return `${i + 1}: full colour is ±${brief(scale)}`;
    return `Unit ${i + 1}: about ${brief(scale * signed(bytesOf(pictures, i)[0] ?? 0))}`;
  }
  return (
    <div className={classes.tiles} data-shows={shows} role="img" aria-label={label}>
      {indices(pictures.count).map((i) => (
        <div key={i} title={note(i)}>
          <Picture of={pictures} index={i} />
        </div>
      ))}
    </div>
  );
}

function Subject({ inside }: { inside: Wire["Inside"] }) {
  const [names, outline, example] = [useClasses(), useOutline(), useExample()];
  const total = outline ? heldOut(outline) : 1;
  const turn = (by: number) => () =>
    usePicked.setState({ example: (example + by + total) % total });
  return (
    <div className={classes.subject}>
      <div className={classes.pair}>
        <figure>
          <Picture of={inside.image} label="The image" />
          <figcaption>
            {inside.truth === null
              ? "Your picture"
              : names.length > 0 && `Labelled ${names[inside.truth]}`}
          </figcaption>
        </figure>
        {inside.saliency && (
          <figure>
            <Picture of={inside.saliency} label="The pixels that mattered" />
            <figcaption>Why {names[inside.predicted ?? 0]}?</figcaption>
          </figure>
        )}
      </div>
      {inside.truth !== null && (
        <Group justify="space-between" gap={0}>
          <IconButton label="Previous image" icon={IconChevronLeft} onClick={turn(-1)} />
          Image {count(example + 1)} of {count(total)}
          <IconButton label="Next image" icon={IconChevronRight} onClick={turn(1)} />
        </Group>
      )}
      {inside.predicted !== null && <Outputs inside={inside} />}
      <ColourScale from="negative" to="positive" />
      <p>
        Each picture has its own scale.
        {inside.saliency &&
          " In “Why”, brightening an orange pixel would raise the class’s score, and a blue one would lower it."}
      </p>
    </div>
  );
}
