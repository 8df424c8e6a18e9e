import { Button, EmptyState, Table } from "@mantine/core";
import { IconChartLine } from "@tabler/icons-react";
import { useState } from "react";
import { api, useConnection } from "../api/client";
import { useApi } from "../api/queries";
import { Awaited } from "../ui/Awaited";
import { Panel } from "../ui/Panel";
import { scoreTitle } from "./names";
import { OpenModel } from "./OpenModel";
import { Pages, usePage } from "./Pages";
import { RunRow } from "./RunRow";
import classes from "./runs.module.css";

const PAGE_SIZE = 25;
const REFRESH_MS = 2000;

/** Every run, from this page or from a script, newest first. */
export function RunsPage() {
  const page = usePage();
  const [ticked, setTicked] = useState<string[]>([]);
  const offline = useConnection() === "offline";

  const query = { limit: PAGE_SIZE, offset: (page - 1) * PAGE_SIZE };
  const { data: list, error } = useApi(
    ["runs", page],
    (signal) => api.GET("/api/runs", { params: { query }, signal }),
    { refetchInterval: REFRESH_MS },
  );

  const runs = list?.runs;
  const tick = (id: string) => (on: boolean) =>
    setTicked((ids) => (on ? [...ids, id] : ids.filter((other) => other !== id)));
  const compare = (
    <Button
      size="compact-sm"
      disabled={ticked.length < 2}
      onClick={() => (location.hash = `#/compare/${ticked.join()}`)}
    >
      {ticked.length < 2 ? "Tick runs to compare" : `Compare ${ticked.length} runs`}
    </Button>
  );
  return (
    <div className={classes.page}>
      <Panel
        title="Runs"
        help="runs"
        note={offline && "Reconnecting: the server doesn’t answer."}
        actions={
          <>
            <OpenModel />
            {!!runs?.length && compare}
          </>
        }
      >
        {!runs && <Awaited error={error?.message} height={120} />}
        {runs?.length === 0 && (
          <EmptyState
            py={80}
            icon={<IconChartLine />}
            variant="light"
            title="No runs yet"
            description="Every net that you train is kept here, with its curves and weights."
          >
            <EmptyState.Actions>
              <Button component="a" href="#/">
                Train one
              </Button>
            </EmptyState.Actions>
          </EmptyState>
        )}
        {!!runs?.length && (
          <Table horizontalSpacing={14} verticalSpacing={8} className={classes.table}>
            <Table.Thead>
              <Table.Tr>
                <Table.Th>Run</Table.Th>
                <Table.Th w={104} visibleFrom="sm">
                  Status
                </Table.Th>
                <Table.Th w={90} ta="right" visibleFrom="sm">
                  Steps
                </Table.Th>
                <Table.Th w={130} ta="right" visibleFrom="sm">
                  Validation cost
                </Table.Th>
                <Table.Th w={{ base: 92, sm: 130 }} ta="right">
                  {scoreTitle(runs)}
                </Table.Th>
                <Table.Th w={150} ta="right" visibleFrom="md">
                  Started
                </Table.Th>
                <Table.Th w={{ base: 74, sm: 88 }} ta={{ base: "center", sm: "right" }}>
                  Edit
                </Table.Th>
              </Table.Tr>
            </Table.Thead>
            <Table.Tbody>
              {runs.map((run) => (
                <RunRow
                  key={run.id}
                  run={run}
                  ticked={ticked.includes(run.id)}
                  onTick={tick(run.id)}
                />
              ))}
            </Table.Tbody>
          </Table>
        )}
        {list && <Pages total={list.total} size={PAGE_SIZE} />}
      </Panel>
    </div>
  );
}
