import { Popover } from "@mantine/core";
import { IconTrash } from "@tabler/icons-react";
import { ActionButton } from "../ui/action";
import { IconButton } from "../ui/IconButton";

/** It asks once more before deleting. */
export function DeleteButton({ what, remove }: { what: string; remove: () => Promise<void> }) {
  return (
    <Popover position="left" trapFocus returnFocus withArrow>
      <Popover.Target>
        <IconButton label="Delete" icon={IconTrash} />
      </Popover.Target>
      <Popover.Dropdown p="xs">
        <ActionButton color="red.9" size="xs" action={remove} failure={`${what} can't be deleted`}>
          Delete for good
        </ActionButton>
      </Popover.Dropdown>
    </Popover>
  );
}
