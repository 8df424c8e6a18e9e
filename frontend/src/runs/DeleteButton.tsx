import { Button, Popover } from "@mantine/core";
import { IconTrash } from "@tabler/icons-react";
import { IconButton } from "../ui/IconButton";
import { report } from "../ui/report";

/** It asks once more before deleting. */
export function DeleteButton({ what, remove }: { what: string; remove: () => Promise<void> }) {
  return (
    <Popover position="left" trapFocus returnFocus withArrow>
      <Popover.Target>
        <IconButton label="Delete" icon={IconTrash} />
      </Popover.Target>
      <Popover.Dropdown p="xs">
        <Button
          color="red.9"
          size="xs"
          onClick={() => void remove().catch((error) => report(`${what} can't be deleted`, error))}
        >
          Delete for good
        </Button>
      </Popover.Dropdown>
    </Popover>
  );
}
