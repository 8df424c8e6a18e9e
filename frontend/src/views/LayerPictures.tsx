/** The pictures under the builder's cards. `NetPictures` fetches them, once for all columns. */
import { useLayoutEffect } from "react";
import { create, type StoreApi } from "zustand";
import { api, ofRun } from "../api/client";
import type { Wire } from "../api/types";
import { tally } from "./FeatureMaps";
import classes from "./LayerPictures.module.css";
import { Neurons } from "./Neurons";
import { Outputs } from "./parts";
import { Picture } from "./Picture";
import { indices } from "./pixels";
import { kindOf, useClasses, useOutline, usePicked } from "./store";
import { useInside, useLook } from "./useLook";
import { Wires } from "./Wires";

const useDiagram = create<Wire["Diagram"] | null>(() => null);
const useImageNet = create<Wire["Inside"] | null>(() => null);

function useShared<View>(store: StoreApi<View | null>, view: View | null): void {
  useLayoutEffect(() => {
    store.setState(view, true);
    return () => store.setState(null, true);
  }, [store, view]);
}

/** Lies over the whole net. */
export function NetPictures() {
  const kind = kindOf(useOutline());
  if (kind === "image") return <ImageNet />;
  return kind && <DenseNet />;
}

function DenseNet() {
  const [ref, diagram] = useLook((id) => api.GET("/api/runs/{id}/views/neurons", ofRun(id)));
  useShared(useDiagram, diagram);
  const shown = useDiagram(); // so that the wires come in step with the neurons that they join
  return (
    <div ref={ref} className={classes.overlay}>
      {shown && <Wires diagram={shown} />}
    </div>
  );
}

function ImageNet() {
  const [ref, inside] = useInside(false);
  useShared(useImageNet, inside);
  return <div ref={ref} className={classes.overlay} />;
}

/** `layers` are indices into the blueprint's layers, the output last; the input has none. */
export function LayerPictures({ layers }: { layers: number[] }) {
  const kind = kindOf(useOutline());
  const diagram = useDiagram();
  const inside = useImageNet();
  const [first, last] = [(layers[0] ?? -1) + 1, (layers.at(-1) ?? -1) + 1];
  return (
    <div className={classes.column} data-kind={kind} data-input={!last || undefined}>
      {kind === "image"
        ? inside && <Maps inside={inside} first={first} last={last} />
        : diagram && <Neurons diagram={diagram} first={first} last={last} />}
    </div>
  );
}

/** For the layers that are numbered from `first` to `last`; the input is 0. */
function Maps({ inside, first, last }: { inside: Wire["Inside"]; first: number; last: number }) {
  const names = useClasses();
  const isOutput = last === inside.layers.length;
  const weighted = parseInt(inside.first?.name ?? "");
  const weights = first <= weighted && weighted <= last ? inside.first : null;
  const layer = weights ?? inside.layers[last - 1];
  const open = (title: string) => ({
    type: "button" as const,
    className: classes.maps,
    "data-outputs": isOutput || undefined,
    title: `${title}. Open the feature maps`,
    onClick: () => usePicked.setState({ opened: weights || isOutput || !last ? "" : `${last}` }),
  });
  if (!last) {
    const name = inside.truth === null ? "your drawing" : `labelled ${names[inside.truth]}`;
    return (
      <button {...open("The image whose maps are shown")}>
        <Picture of={inside.image} />
        <small>{name}</small>
      </button>
    );
  }
  if (isOutput && !weights) {
    return (
      <button {...open("The output for each class")}>
        <Outputs inside={inside} />
      </button>
    );
  }
  if (!layer) return null;
  return (
    <button {...open(`The ${layer.shows} of layer ${layer.name}`)}>
      <span className={classes.tiles} data-shows={layer.shows}>
        {indices(layer.pictures.count).map((i) => (
          <span key={i}>
            <Picture of={layer.pictures} index={i} />
            {isOutput && <small>{names[i]}</small>}
          </span>
        ))}
      </span>
      <small>{isOutput ? "weights, by class" : tally(layer)}</small>
    </button>
  );
}
