/** What can be done with the ticked runs. */
import { Button, Popover, Text } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { answer, api } from "../api/client";
import { refetch } from "../api/queries";
import { useSession } from "../session/store";
import { ActionButton } from "../ui/action";
import { plural } from "../ui/format";
import { forgetNote } from "./Note";

export async function forgetRuns(ids: string[]): Promise<void> {
  const { previous } = useSession.getState();
  if (previous && ids.includes(previous.id)) useSession.setState({ previous: null });
  ids.forEach(forgetNote);
  await refetch("runs");
}

interface Props {
  ids: string[];
  /** How many of them are on another page, or hidden by the search. */
  unseen: number;
  onDeleted: () => void;
}

export function Ticked({ ids, unseen, onDeleted }: Props) {
  async function remove() {
    const { deleted } = await answer(api.POST("/api/runs/delete", { body: { ids } }));
    onDeleted();
    await forgetRuns(deleted);
    const rest = deleted.length < ids.length ? " Runs with a star are kept." : "";
    notifications.show({ message: `Deleted ${plural(deleted.length, "run")}.${rest}` });
  }
  return (
    <>
      <Popover position="bottom-end" width={240} trapFocus returnFocus withArrow>
        <Popover.Target>
          <Button size="xs" variant="default">
            Delete {plural(ids.length, "run")}
          </Button>
        </Popover.Target>
        <Popover.Dropdown p="xs">
          <Text size="xs" mb="xs">
            Their curves, weights and notes go too. Runs with a star are kept.
            {unseen > 0 &&
              ` That includes ${plural(unseen, "ticked run")} that you can’t see here.`}
          </Text>
          <ActionButton color="red.9" size="xs" action={remove} failure="The runs can't be deleted">
            Delete for good
          </ActionButton>
        </Popover.Dropdown>
      </Popover>
      {ids.length > 1 && (
        <Button size="xs" onClick={() => (location.hash = `#/compare/${ids.join()}`)}>
          Compare {ids.length} runs
        </Button>
      )}
    </>
  );
}
