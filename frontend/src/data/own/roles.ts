/** Each column's part in the draft. The upload itself never changes. */
import type { Spec, Wire } from "../../api/types";
import { currentSpec, editAt } from "../../draft/store";

type Data = Spec["data"];
type Column = Wire["Column"];

const givenType = ({ name }: Column, { types }: Data) =>
  types && Object.hasOwn(types, name) ? types[name] : undefined;

export const typeOf = (column: Column, data: Data) => givenType(column, data) ?? column.type;

/** A column that is like an id is used only once it is given a type. */
export const isUsed = (column: Column, data: Data) =>
  !data.ignore?.includes(column.name) && (!column.left_out || !!givenType(column, data));

export const change = (part: Partial<Data>) => editAt(["data"], { ...currentSpec().data, ...part });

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
