import { Button, Center, Menu, Text } from "@mantine/core";
import { IconChevronDown } from "@tabler/icons-react";
import { dataset, useCatalogue } from "../api/catalogue";
import { startsFor } from "../data/choosing";
import { Thumbnail } from "../data/Thumbnail";
import { currentSpec, load } from "../draft/store";

/** Nets that are known to work. */
export function PresetMenu() {
  return (
    <Menu
      position="bottom-end"
      width="min(420px, 100vw - 16px)"
      menuItemTabIndex={0}
      middlewares={{ flip: true, shift: true, size: true }}
    >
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
      <Menu.Dropdown style={{ overflowY: "auto" }}>
        <Presets label="For this data" current />
        <Presets label="For other data" current={false} />
      </Menu.Dropdown>
    </Menu>
  );
}

function Presets({ label, current }: { label: string; current: boolean }) {
  const all = useCatalogue((catalogue) => catalogue.presets);
  const { id } = currentSpec().data;
  const presets = [...startsFor(dataset(id)), ...all].filter(
    ({ spec }) => (spec.data.id === id) === current,
  );
  return (
    <>
      {presets.length > 0 && <Menu.Label>{label}</Menu.Label>}
      {presets.map(({ title, description, spec }) => (
        <Menu.Item
          key={title}
          py={5}
          leftSection={
            <Center w={30} c="dimmed">
              <Thumbnail id={spec.data.id} />
            </Center>
          }
          onClick={() => load(spec)}
        >
          <Text size="sm" fw={550}>
            {title}
          </Text>
          <Text size="xs" c="dimmed">
            {description}
          </Text>
        </Menu.Item>
      ))}
    </>
  );
}
