import { Button, Table } from "@mantine/core";
import { IconStack2 } from "@tabler/icons-react";
import { useState } from "react";
import type { LayerSummary } from "../api/types";
import { shape, shortCount } from "../ui/format";

/** What a pretrained net is made of. These layers are in no spec, so they can only be read. */
export function Blocks({ layers }: { layers: LayerSummary[] }) {
  const [opened, setOpened] = useState(false);
  const rows = (within: LayerSummary[], depth: number): React.ReactNode[] =>
    within.flatMap(({ name, title, parameters, children, ...layer }) => [
      <Table.Tr key={name} c={depth ? "dimmed" : undefined}>
        <Table.Th pl={4 + 12 * depth} fw={depth ? 400 : 550}>
          {name} {title}
        </Table.Th>
        <Table.Td>{shape(layer.shape)}</Table.Td>
        <Table.Td ta="right">{parameters ? `${shortCount(parameters)} par.` : ""}</Table.Td>
      </Table.Tr>,
      ...rows(children ?? [], depth + 1),
    ]);
  return (
    <>
      <Button
        variant="light"
        size="xs"
        leftSection={<IconStack2 size={15} aria-hidden />}
        aria-expanded={opened}
        onClick={() => setOpened(!opened)}
      >
        Its blocks
      </Button>
      {opened && (
        <Table aria-label="Its blocks" fz="xs" horizontalSpacing={4} verticalSpacing={1}>
          <Table.Tbody>{rows(layers, 0)}</Table.Tbody>
        </Table>
      )}
    </>
  );
}
