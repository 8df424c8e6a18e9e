/** How the data is split: in words, and the controls that change it. */
import { MultiSelect, NativeSelect } from "@mantine/core";
import type { Dataset } from "../api/types";
import { useChecked } from "../draft/check";
import { editAt, useDraft } from "../draft/store";
import type { ControlProps } from "../settings/Control";
import { choices } from "../settings/schema";
import { Setting } from "../settings/Setting";
import { shortCount } from "../ui/format";
import { useSettledData } from "./choosing";

const BY_GROUP = "group:";

/** What the server made of the draft's data, or of the set's defaults until it has answered. */
const useDivision = (entry: Dataset) =>
  useChecked(({ blueprint }) => blueprint?.spec.data.id === entry.id && blueprint.input) || entry;

export function SplitSummary({ entry }: { entry: Dataset }) {
  const { train_examples, validation_examples, test_examples, split_reason } = useDivision(entry);
  return (
    <div>
      {shortCount(train_examples)} to train, {shortCount(validation_examples)} to validate
      {test_examples > 0 && `, ${shortCount(test_examples)} to test`}. {split_reason}
    </div>
  );
}

/** The columns whose values repeat, so that rows can belong together by them. */
function useRepeating(entry: Dataset): string[] {
  const { target, text } = useSettledData(entry);
  return entry.columns
    .filter(({ name, distinct }) => ![target, text].flat().includes(name) && distinct > 1)
    .filter(({ distinct, missing }) => distinct < (entry.rows ?? 0) - missing)
    .map(({ name }) => name);
}

/** The kinds of split and the columns to group by, as one choice. */
export function SplitSetting({ entry }: { entry: Dataset }) {
  const data = useDraft(({ spec }) => spec.data);
  const { splits } = useDivision(entry);
  const columns = useRepeating(entry);
  const grouped = data.group !== null && ["auto", "group"].includes(data.split);
  const value = grouped ? BY_GROUP + data.group : data.split;

  function choose(choice: string) {
    const group = choice.startsWith(BY_GROUP) ? choice.slice(BY_GROUP.length) : null;
    editAt(["data"], { ...data, split: group === null ? choice : "group", group });
  }

  const control = ({ id, schema, invalid }: ControlProps) => {
    const options = [...choices(schema)]
      .filter(([name]) => name === value || name === "auto" || splits.includes(name))
      .filter(([name]) => name === value || name !== "group")
      .map(([name, { title }]) => ({ value: name, label: title ?? name }));
    const items = [...new Set([...columns, ...(data.group === null ? [] : [data.group])])].map(
      (name) => ({ value: BY_GROUP + name, label: `By ${name}` }),
    );
    return (
      <NativeSelect
        id={id}
        size="xs"
        error={invalid}
        data={items.length ? [...options, { group: "Keep groups together", items }] : options}
        value={value}
        onChange={(event) => choose(event.target.value)}
      />
    );
  };
  return splits.length > 1 && <Setting path={["data", "split"]} control={control} />;
}

export function SeriesSetting({ entry }: { entry: Dataset }) {
  const columns = useRepeating(entry);
  const { series_by } = useSettledData(entry);
  const control = ({ id, value, onChange }: ControlProps) => (
    <MultiSelect
      id={id}
      size="xs"
      w="100%"
      data={[...new Set([...columns, ...(series_by ?? [])])]}
      value={(value ?? []) as string[]}
      placeholder={series_by?.length ? undefined : "The table is one series"}
      comboboxProps={{ withinPortal: false }}
      onChange={onChange}
    />
  );
  return <Setting path={["data", "series_by"]} fallback={series_by} control={control} />;
}
