import { type CSSProperties, Fragment } from "react";
import { api } from "../api/client";
import type { Wire } from "../api/types";
import { Dialog } from "../ui/Dialog";
import { brief, plural } from "../ui/format";
import { cellName, Gradient } from "./Gradient";
import { hasWords, PassageBox, usePassage, visible } from "./passage";
import { Picture } from "./Picture";
import { ColourScale } from "./Plot";
import { Bars } from "./Read";
import classes from "./sequences.module.css";
import { usePhoto, usePicked } from "./store";
import { useOutline, useTask } from "./subject";
import { useView } from "./useView";

const MEANINGS: Record<string, [title: string, meaning: string]> = {
  update: ["Update gate Γu", "how much of the candidate gets in"],
  forget: ["Forget gate Γf", "how much memory is kept"],
  output: ["Output gate Γo", "how much memory is shown"],
  relevance: ["Relevance gate Γr", "how much state the candidate reads"],
  candidate: ["Candidate c̃", "what it would store"],
  memory: ["Memory cell c", "what it has stored"],
  state: ["State a", "what it passes on"],
};

/** Each gate and memory cell over one input, and the gradient's way back. */
export function Gates() {
  const opened = usePicked(({ gates }) => gates);
  if (!opened) return null;
  return (
    <Dialog title="Through time" width={1080} onClose={() => usePicked.setState({ gates: false })}>
      <HeatMaps />
    </Dialog>
  );
}

function HeatMaps() {
  const [own, outline] = [usePicked(({ own }) => own), useOutline()];
  const embeds = useTask()?.embeds;
  const body = { ...usePassage(), ...usePhoto() };
  const [{ ref, refusal }, view] = useView(
    (at) => api.POST("/api/runs/{id}/views/gates", { ...at, body }),
    JSON.stringify(body),
  );
  const steps = view?.cells[0]?.maps.state?.width ?? 1;
  const maps = view?.cells.flatMap((cell) => Object.keys(cell.maps)).length;
  const style = {
    "--maps": maps,
    "--steps": steps,
    "--step": hasWords(outline) ? "52px" : "9px",
  } as CSSProperties;
  return (
    <div ref={ref} className={classes.time}>
      <div className={classes.aside}>
        {own ? <b>Your picture</b> : <PassageBox steps={view?.steps} refusal={refusal} />}
        <p>
          Each row is a unit, and each column a step. A gate is grey where it is shut and orange
          where it is open.
        </p>
        <ColourScale from="negative" to="positive" />
        {!embeds && (
          <div className={classes.gradient}>
            <Gradient />
          </div>
        )}
      </div>
      <div className={classes.heat} style={style} tabIndex={0} role="group" aria-label="Heat maps">
        {view && <Input view={view} />}
        {view?.cells.map((cell) => (
          <Cell key={cellName(cell)} cell={cell} />
        ))}
      </div>
    </div>
  );
}

function Input({ view: { steps, image } }: { view: Wire["Gates"] }) {
  return (
    <div className={classes.input}>
      <b>{image ? "The image’s rows" : "Input"}</b>
      {image && <Picture of={image} label="The image on its side, so that each row is a column" />}
      {steps?.values && <Bars values={steps.values} />}
      {steps?.tokens && (
        <div className={classes.tokens}>
          {steps.tokens.map((token, i) => (
            <span key={i} title={token}>
              {visible(token)}
            </span>
          ))}
        </div>
      )}
    </div>
  );
}

function Cell({ cell }: { cell: Wire["CellMaps"] }) {
  const shown = cell.maps.state?.height ?? 0;
  return (
    <>
      <p>
        <b>{cellName(cell)}</b> {shown < cell.units && `the first ${shown} of `}
        {plural(cell.units, "unit")}
        {cell.backward && ", reading from the right"}
      </p>
      {Object.entries(cell.maps).map(([name, pictures]) => {
        const [title, meaning] = MEANINGS[name] ?? [name, ""];
        const scale = pictures.scales?.[0] ?? 1;
        return (
          <Fragment key={name}>
            <div>
              {title}
              <small>
                {meaning}
                {scale > 1 && `, up to ±${brief(scale)}`}
              </small>
            </div>
            <Picture of={pictures} label={`${cellName(cell)}: ${title} at each step`} />
          </Fragment>
        );
      })}
    </>
  );
}
