import { Button, Popover, Text } from "@mantine/core";
import { type ReactElement, useState } from "react";

interface Props {
  warning: string;
  action: string;
  onConfirm: () => void;
  children: (open: () => void) => ReactElement;
}

/** Says what a button will do to the class, and asks once more. */
export function Confirm({ warning, action, onConfirm, children }: Props) {
  const [opened, setOpened] = useState(false);
  function confirm() {
    setOpened(false);
    onConfirm();
  }
  return (
    <Popover opened={opened} onDismiss={() => setOpened(false)} width={260} trapFocus returnFocus>
      <Popover.Target>{children(() => setOpened(!opened))}</Popover.Target>
      <Popover.Dropdown p="sm">
        <Text size="sm" mb="xs">
          {warning}
        </Text>
        <Button color="red.9" size="xs" onClick={confirm}>
          {action}
        </Button>
      </Popover.Dropdown>
    </Popover>
  );
}
