import { Tabs, Tooltip } from "@mantine/core";
import { IconFolder, IconUsers } from "@tabler/icons-react";
import { useState } from "react";
import { useCatalogue } from "../api/catalogue";
import type { Dataset } from "../api/types";
import { useMe } from "../classroom/identity";
import { useLockAt } from "../draft/locks";
import { choose } from "./choosing";
import classes from "./DataPanel.module.css";
import { Thumbnail } from "./Thumbnail";

const SHELVES: Record<string, string> = { points: "2-D", image: "Images", table: "Tables" };
const YOURS = "Yours";
const shelfOf = ({ kind, origin }: Dataset) =>
  origin === "upload" ? YOURS : (SHELVES[kind] ?? "Sequences");

/** The data sets as thumbnails, a shelf for each kind. Looking at a shelf changes nothing. */
export function DataPicker({ chosen }: { chosen: Dataset | undefined }) {
  const datasets = useCatalogue((catalogue) => catalogue.datasets);
  const shared = useMe((me) => me.shared);
  const lock = useLockAt(["data", "id"]);
  const [browsed, setBrowsed] = useState<{ from?: string; shelf: string | null } | null>(null);
  const shelves = [...new Set([...Object.values(SHELVES), ...datasets.map(shelfOf)])];
  if (browsed && browsed.from !== chosen?.id) setBrowsed(null);
  const shelf = browsed?.shelf ?? (chosen ? shelfOf(chosen) : "2-D");
  return (
    <Tabs
      value={shelf}
      onChange={(shelf) => setBrowsed({ from: chosen?.id, shelf })}
      color="var(--accent)"
      classNames={{ tab: classes.shelf }}
    >
      <Tabs.List grow className={classes.shelves} aria-label="Kind of data" mb={8}>
        {shelves.map((name) => (
          <Tabs.Tab
            key={name}
            value={name}
            aria-label={name === YOURS && shared.length ? "Yours and the class’s" : name}
          >
            {name === YOURS ? <IconFolder size={14} aria-hidden /> : name}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      <Tabs.Panel value={shelf}>
        <div
          role="radiogroup"
          aria-label="Data set"
          className={shelf === YOURS ? classes.uploads : classes.choices}
        >
          {datasets
            .filter((one) => shelfOf(one) === shelf)
            .map((one) => (
              <Tooltip key={one.id} label={lock ?? one.title} openDelay={shelf === YOURS ? 600 : 0}>
                <label className={classes.choice}>
                  <input
                    type="radio"
                    name="data"
                    aria-label={one.title}
                    checked={one.id === chosen?.id}
                    disabled={!!lock}
                    onChange={() => choose(one)}
                  />
                  <Thumbnail id={one.id} />
                  {shelf === YOURS && <span>{one.title}</span>}
                  {shared.includes(one.id) && (
                    <IconUsers size={14} role="img" aria-label="Shared with the class" />
                  )}
                </label>
              </Tooltip>
            ))}
        </div>
      </Tabs.Panel>
    </Tabs>
  );
}
