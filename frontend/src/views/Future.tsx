/** A series' forecast beyond the end of its data, as a table. */
import { api } from "../api/client";
import { predictTable } from "../export/saving";
import { ActionButton } from "../ui/action";
import { count, minus } from "../ui/format";
import { saveBlob } from "../ui/save";
import { Frame } from "./Frame";
import { useOutline } from "./subject";
import classes from "./tables.module.css";
import { useShownRun, useView } from "./useView";

const digits = new Intl.NumberFormat("en", {
  minimumSignificantDigits: 5,
  maximumSignificantDigits: 5,
});

export function Future() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/future", at));
  const { id, step } = useShownRun();
  const features = useOutline()?.features ?? [];
  if (!view) return <Frame {...frame} />;
  const { columns, rows, predicted, total } = view;

  async function save() {
    const { blob, name } = await predictTable(id);
    saveBlob(blob, name);
  }
  const caption = (
    <>
      <ActionButton
        size="compact-xs"
        variant="light"
        disabled={step !== undefined} // the file is of the latest weights
        action={save}
        failure="The forecast can’t be saved"
      >
        Save as CSV
      </ActionButton>
      What follows the end of the data
      {rows.length < total && `: the first ${count(rows.length)} of ${count(total)} rows`}.
    </>
  );
  return (
    <Frame {...frame} caption={caption}>
      <div className={classes.list} tabIndex={0} role="group" aria-label="The forecast">
        <table>
          <thead>
            <tr>
              {columns.map((name) => (
                <th key={name}>{name}</th>
              ))}
              {predicted[0]?.map((_, k) => (
                <th key={k} className={classes.number}>
                  {features[k]}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((cells, i) => (
              <tr key={i}>
                {cells.map((cell, k) => (
                  <td key={k}>{cell}</td>
                ))}
                {predicted[i]?.map((value, k) => (
                  <td key={k} className={classes.number}>
                    {value === null ? "–" : minus(digits.format(value))}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Frame>
  );
}
