/** Each column's part in the draft, which the server keeps for the next visit to this upload. */
import { useCatalogue } from "../../api/catalogue";
import { answer, api, hasStatus } from "../../api/client";
import type { Spec, Wire } from "../../api/types";
import { currentSpec, editAt } from "../../draft/store";
import { report } from "../../ui/report";

type Data = Spec["data"];
type Column = Wire["Column"];

const givenType = ({ name }: Column, { types }: Data) =>
  types && Object.hasOwn(types, name) ? types[name] : undefined;

export const typeOf = (column: Column, data: Data) => givenType(column, data) ?? column.type;

/** A column that is like an id is used only once it is given a type. */
export const isUsed = (column: Column, data: Data) =>
  !data.ignore?.includes(column.name) && (!column.left_out || !!givenType(column, data));

const CHOSEN = [
  "target",
  "inputs",
  "text",
  "prompt",
  "answer",
  "ignore",
  "types",
  "missing",
  "length",
  "horizon",
] as const;

let saving = Promise.resolve(); // one at a time, so that the last choice is the one that stays

export function change(part: Partial<Data>): void {
  editAt(["data"], { ...currentSpec().data, ...part });
  const { data } = currentSpec();
  const { id } = data;
  const body = Object.fromEntries(CHOSEN.map((name) => [name, data[name]]));
  saving = saving.then(async () => {
    try {
      const params = { path: { id } };
      const entry = await answer(api.PUT("/api/datasets/{id}/chosen", { params, body }));
      useCatalogue.setState(({ datasets }) => ({
        datasets: datasets.map((one) => (one.id === id ? entry : one)),
      }));
    } catch (error) {
      // Choices that can't work are already explained beside the columns.
      if (!hasStatus(error, 422)) report("Your choice of columns can't be kept", error);
    }
  });
}

/** Null if none are left. */
function without(names: string[] | null | undefined, gone: string[]): string[] | null {
  const left = names?.filter((one) => !gone.includes(one));
  return left?.length ? left : null;
}

const typing = ({ name }: Column, type: Column["type"]) => ({
  ...currentSpec().data.types,
  [name]: type,
});

export function setTarget(...targets: string[]): void {
  const { ignore, inputs } = currentSpec().data;
  const target = targets.length > 1 ? targets : targets[0];
  change({ target, ignore: without(ignore, targets), inputs: without(inputs, targets) });
}

export const setInputs = (inputs: string[]) =>
  change({ inputs: without(inputs, []), ignore: without(currentSpec().data.ignore, inputs) });

export const setType = (column: Column, type: Column["type"]) =>
  change({ types: typing(column, type) });

export function setUsed(column: Column, used: boolean): void {
  const { data } = currentSpec();
  const others = without(data.ignore, [column.name]);
  const types = used && column.left_out ? typing(column, typeOf(column, data)) : data.types;
  change({ ignore: used ? others : [...(others ?? []), column.name], types });
}
