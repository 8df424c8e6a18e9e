import { Anchor, Table } from "@mantine/core";
import { answer, api, ofRun } from "../api/client";
import { refetch, useApi } from "../api/queries";
import { DeleteButton } from "../runs/DeleteButton";
import { started } from "../runs/names";
import { Pages, usePage } from "../runs/Pages";
import runClasses from "../runs/runs.module.css";
import { count } from "../ui/format";
import { Panel } from "../ui/Panel";
import { SweepForm } from "./SweepForm";
import classes from "./sweeps.module.css";

const PAGE_SIZE = 15;
const REFRESH_MS = 2000;

export function SweepsPage() {
  return (
    <div className={`${runClasses.page} ${classes.stack}`}>
      <SweepForm />
      <SweepList />
    </div>
  );
}

function SweepList() {
  const page = usePage();
  const query = { limit: PAGE_SIZE, offset: (page - 1) * PAGE_SIZE };
  const { data: list } = useApi(
    ["sweeps", query],
    (signal) => api.GET("/api/sweeps", { params: { query }, signal }),
    { refetchInterval: REFRESH_MS },
  );

  async function remove(id: string) {
    await answer(api.DELETE("/api/sweeps/{id}", ofRun(id)));
    await refetch("sweeps");
  }

  if (!list?.total) return null;
  return (
    <Panel title="Sweeps" help="sweeps">
      <Table horizontalSpacing={14} verticalSpacing={6} className={runClasses.table}>
        <Table.Thead>
          <Table.Tr>
            <Table.Th>Sweep</Table.Th>
            <Table.Th w={104}>Status</Table.Th>
            <Table.Th w={90} ta="right" visibleFrom="sm">
              Runs
            </Table.Th>
            <Table.Th w={150} ta="right" visibleFrom="sm">
              Started
            </Table.Th>
            <Table.Th w={58} ta="center">
              Edit
            </Table.Th>
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {list.sweeps.map(({ id, name, status, total, created }) => (
            <Table.Tr key={id}>
              <Table.Td>
                <Anchor href={`#/sweeps/${id}`} fw={550} size="sm" display="block" truncate>
                  {name}
                </Anchor>
              </Table.Td>
              <Table.Td className={runClasses.status} data-status={status}>
                {status}
              </Table.Td>
              <Table.Td ta="right" visibleFrom="sm">
                {count(total)}
              </Table.Td>
              <Table.Td ta="right" visibleFrom="sm" c="dimmed">
                {started.format(new Date(created))}
              </Table.Td>
              <Table.Td ta="center">
                <DeleteButton what="The sweep" remove={() => remove(id)} />
              </Table.Td>
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
      <Pages total={list.total} size={PAGE_SIZE} />
    </Panel>
  );
}
