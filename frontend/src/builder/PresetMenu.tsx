import { Button, Menu, Text } from "@mantine/core";
import { IconChevronDown } from "@tabler/icons-react";
import { Fragment } from "react";
import { useCatalogue } from "../api/catalogue";
import { edit, useDraft } from "../draft/store";

/** Nets that are known to work, by data set, the current one's first. */
export function PresetMenu() {
  const { presets, datasets } = useCatalogue();
  const current = useDraft(({ spec }) => spec.data.id);
  const groups = datasets
    .toSorted((a, b) => Number(b.id === current) - Number(a.id === current))
    .map((data) => ({ data, members: presets.filter(({ spec }) => spec.data.id === data.id) }))
    .filter(({ members }) => members.length);
  return (
    <Menu position="bottom-end" width={360} menuItemTabIndex={0}>
      <Menu.Target>
        <Button
          variant="light"
          size="compact-sm"
          mr={4}
          rightSection={<IconChevronDown size={14} />}
        >
          Presets
        </Button>
      </Menu.Target>
      <Menu.Dropdown mah="min(560px, 70dvh)">
        {groups.map(({ data, members }) => (
          <Fragment key={data.id}>
            <Menu.Label>{data.title}</Menu.Label>
            {members.map(({ id, title, description, spec }) => (
              <Menu.Item key={id} py={5} onClick={() => edit(spec)}>
                <Text size="sm" fw={550}>
                  {title}
                </Text>
                <Text size="xs" c="dimmed">
                  {description}
                </Text>
              </Menu.Item>
            ))}
          </Fragment>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
