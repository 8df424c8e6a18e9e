/** Nets that make examples: their samples, and how a GAN or a diffusion model comes by them. */
import { NativeSelect, Slider } from "@mantine/core";
import { IconRefresh } from "@tabler/icons-react";
import { Fragment } from "react";
import { api } from "../api/client";
import type { Wire } from "../api/types";
import { getAt } from "../settings/paths";
import { useScheme } from "../theme/colours";
import { brief, count } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Arrows, DataPlane, Dots, type Examples, Key, Links, MADE, REAL, Sheet } from "./Examples";
import classes from "./Examples.module.css";
import { Frame } from "./Frame";
import { Picture } from "./Picture";
import { indices } from "./pixels";
import { GROUND_STRENGTH } from "./Plane";
import { ColourScale } from "./Plot";
import { keptForData } from "./store";
import { useClasses, useShownSpec } from "./subject";
import { useView } from "./useView";
import keys from "./views.module.css";

const useWish = keptForData<{ label?: number; seed: number; noise: number }>("samples", {
  seed: 0,
  noise: 0.15,
});

/** The class that is asked for, and the control that asks, if the net is told classes. */
function useLabel() {
  const [{ label: wished }, change] = useWish();
  const names = useClasses();
  const told = !!getAt(useShownSpec(), ["loss", "conditional"]);
  const label = told && wished !== undefined && wished < names.length ? wished : undefined;
  const control = told && (
    <NativeSelect
      size="xs"
      maw={120}
      aria-label="Class to ask for"
      data={[
        { value: "", label: "Each class" },
        ...names.map((label, i) => ({ value: `${i}`, label })),
      ]}
      value={label ?? ""}
      onChange={({ target: { value } }) =>
        change((old) => ({ ...old, label: value ? Number(value) : undefined }))
      }
    />
  );
  return [label, control] as const;
}

const Keys = ({ made }: { made: string }) => (
  <span className={keys.keys}>
    <Key colour={REAL}>real</Key>
    <Key colour={MADE}>{made}</Key>
  </span>
);

export function Generated() {
  const [{ seed }, change] = useWish();
  const [label, control] = useLabel();
  const names = useClasses();
  const [frame, view] = useView(
    ({ params }) =>
      api.GET("/api/runs/{id}/views/generated", {
        params: { ...params, query: { ...params.query, label, seed } },
      }),
    `${label} ${seed}`,
  );
  const points = view?.samples.points;
  const about = "Samples, from noise that stays the same as the net trains.";
  const caption = (
    <div className={classes.controls}>
      <p>{points ? <Keys made="generated" /> : about}</p>
      {control}
      <IconButton
        label="Other samples"
        icon={IconRefresh}
        onClick={() => change((old) => ({ ...old, seed: old.seed + 1 }))}
      />
    </div>
  );
  const notes = view?.classes?.map((index) => names[index] ?? "");
  return (
    <Frame {...frame} caption={caption}>
      {points ? (
        <DataPlane label={`${count(points.length)} samples among the real points`}>
          {(range) => <Dots points={points} range={range} colour={MADE} size={2.2} />}
        </DataPlane>
      ) : (
        view && <Sheet sets={[["", view.samples]]} notes={notes} across={6} label={about} />
      )}
    </Frame>
  );
}

export function Nearest() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/nearest", at));
  if (!view) return <Frame {...frame} />;
  const { samples, neighbours, distances, held_out, searched, total } = view;
  const median = distances.toSorted((a, b) => a - b)[Math.floor(distances.length / 2)] ?? 0;
  const among = searched < total ? ` among the first ${count(searched)}` : "";
  const unseen = held_out === null ? "" : `, and ${brief(held_out)} for held-out examples`;
  const about = `Each sample and its nearest training example${among}. The median distance is ${brief(median)}${unseen}. Copies are near 0.`;
  const [from, to] = [samples.points, neighbours.points];
  const sets: [string, Examples][] = [
    ["sample", samples],
    ["nearest", neighbours],
  ];
  return (
    <Frame {...frame} caption={about}>
      {from && to ? (
        <DataPlane label={about} opacity={0.3}>
          {(range) => (
            <>
              <Links {...{ from, to, range }} />
              <Dots points={to} range={range} colour={REAL} />
              <Dots points={from} range={range} colour={MADE} />
            </>
          )}
        </DataPlane>
      ) : (
        <Sheet
          sets={sets}
          notes={distances.map(brief)}
          heading="distance"
          across={3}
          label={about}
        />
      )}
    </Frame>
  );
}

export function RealOrFake() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/discriminator", at));
  const strength = GROUND_STRENGTH[useScheme()];
  const caption = (
    <>
      <ColourScale from="fake" to="real" />
      <Keys made="fake" />
      <span>Arrows show where the gradient pulls each fake.</span>
    </>
  );
  return (
    <Frame {...frame} caption={caption}>
      {view && (
        <DataPlane
          label={`${count(view.fakes.length)} fakes and the real points, over the discriminator’s verdict`}
          radius={view.radius}
          ground={<Picture of={view.surface} strength={strength} smooth />}
        >
          {(range) => (
            <>
              <Arrows at={view.fakes} vectors={view.pulls} range={range} share={0.05} />
              <Dots points={view.fakes} range={range} colour={MADE} />
            </>
          )}
        </DataPlane>
      )}
    </Frame>
  );
}

export function Denoising() {
  const [{ noise }, change] = useWish();
  const [label, control] = useLabel();
  const [frame, view] = useView(
    ({ params }) =>
      api.GET("/api/runs/{id}/views/denoising", {
        params: { ...params, query: { ...params.query, label } },
      }),
    `${label}`,
  );
  if (!view) return <Frame {...frame} />;
  const last = view.frames.length - 1;
  const index = Math.round(noise * last);
  const shown = view.frames[index];
  const caption = (
    <>
      <div className={classes.controls}>
        <b className={classes.step}>Step {shown?.step}</b>
        data
        <Slider
          flex={1}
          size="sm"
          max={last}
          label={null}
          thumbLabel="Noise step"
          thumbValueText={`Step ${shown?.step}`}
          value={index}
          onChange={(next) => change((old) => ({ ...old, noise: next / last }))}
        />
        noise
      </div>
      {control}
      {view.grid && (
        <span className={keys.keys}>
          <Key colour={REAL}>data dissolving</Key>
          <Key colour={MADE}>noise flowing back</Key>
          {shown?.field && "Arrows: the learnt field"}
        </span>
      )}
    </>
  );
  return (
    <Frame {...frame} caption={caption}>
      {shown && <Stage process={view} frame={shown} />}
    </Frame>
  );
}

function Stage({
  process: { radius, grid },
  frame,
}: {
  process: Wire["Process"];
  frame: Wire["Stage"];
}) {
  const { step, forward, backward, estimates, field } = frame;
  const label = `Noisy examples and unfinished samples at step ${step}`;
  if (!estimates) {
    return (
      <DataPlane label={label} radius={radius} opacity={0}>
        {(range) => (
          <>
            {grid && field && <Arrows at={grid} vectors={field} range={range} share={0.055} />}
            <Dots points={forward.points ?? []} range={range} colour={REAL} size={2.2} />
            <Dots points={backward.points ?? []} range={range} colour={MADE} size={2.2} />
          </>
        )}
      </DataPlane>
    );
  }
  if (!forward.pictures) {
    const sets: [string, Examples][] = [
      ["noisy row", forward],
      ["sample", backward],
      ["its estimate", estimates],
    ];
    return <Sheet sets={sets} across={1} label={label} />;
  }
  const rows = [
    ["Data dissolving into noise", forward],
    ["Noise flowing back into samples", backward],
    ["What the net takes them for", estimates],
  ] as const;
  return (
    <div className={classes.stages} role="img" aria-label={label}>
      {rows.map(([title, { pictures }]) => (
        <Fragment key={title}>
          {title}
          <div>
            {pictures &&
              indices(pictures.count).map((i) => <Picture key={i} of={pictures} index={i} />)}
          </div>
        </Fragment>
      ))}
    </div>
  );
}
