import { SegmentedControl } from "@mantine/core";
import { answer, api } from "../api/client";
import type { Dataset } from "../api/types";
import { useChecked } from "../draft/check";
import { useLocks } from "../draft/locks";
import { currentSpec, load } from "../draft/store";
import { wholeSpec } from "../settings/schema";
import { report } from "../ui/report";
import classes from "./DataPanel.module.css";
import { starter } from "./own/starters";

const KINDS: Dataset["kind"][] = ["points", "table", "image"];

async function startOn(entry: Dataset, purpose: string): Promise<void> {
  const { data } = currentSpec();
  const found = (await answer(api.POST("/api/starters", { body: data })))[purpose];
  if (currentSpec().data.id !== data.id) return;
  if (!found && purpose !== "predict") throw new Error("No small net suits this data.");
  const target = data.target?.length ? data.target : null; // a net without labels has an empty list
  load(wholeSpec(found ?? { data: { ...data, target }, ...starter(entry) }));
}

/** What can be done with the chosen data. A click brings a net that does it. */
export function Purposes({ entry }: { entry: Dataset }) {
  const purpose = useChecked(({ task }) => task?.purpose);
  const checked = useChecked(({ blueprint }) =>
    blueprint?.spec.data.id === entry.id ? blueprint : null,
  );
  const [input, task] = [checked?.input ?? entry, checked?.task ?? entry.traits];
  const locked = useLocks((locks) => !!locks?.paths.length);
  if (locked || !KINDS.includes(input.kind)) return null;
  return (
    <SegmentedControl
      aria-label="What to do with the data"
      size="xs"
      fullWidth
      withItemsBorders={false}
      classNames={{ root: classes.purposes, label: classes.purpose }}
      data={[
        {
          value: "predict",
          label: input.classes.length || task.has_tags ? "Classify" : "Predict",
        },
        { value: "compress", label: "Compress" },
        { value: "generate", label: "Generate" },
      ]}
      value={purpose ?? "predict"}
      onChange={(next) =>
        void startOn(entry, next).catch((error: unknown) =>
          report("There is no net to start with", error),
        )
      }
    />
  );
}
