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

let saving = Promise.resolve(); // one at a time, so that the last choice is the one that stays

export function change(part: Partial<Data>): void {
  editAt(["data"], { ...currentSpec().data, ...part });
  const {
    id,
    target,
    text,
    prompt,
    answer: answers,
    ignore,
    types,
    missing,
    length,
  } = currentSpec().data;
  const body = { target, text, prompt, answer: answers, ignore, types, missing, length };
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

function ignoring(name: string, ignored: boolean): Data["ignore"] {
  const others = currentSpec().data.ignore?.filter((one) => one !== name) ?? [];
  const all = ignored ? [...others, name] : others;
  return all.length ? all : null;
}

const typing = ({ name }: Column, type: Column["type"]) => ({
  ...currentSpec().data.types,
  [name]: type,
});

export const setTarget = (target: string) => change({ target, ignore: ignoring(target, false) });

export const setType = (column: Column, type: Column["type"]) =>
  change({ types: typing(column, type) });

export function setUsed(column: Column, used: boolean): void {
  const { data } = currentSpec();
  const types = used && column.left_out ? typing(column, typeOf(column, data)) : data.types;
  change({ ignore: ignoring(column.name, !used), types });
}
