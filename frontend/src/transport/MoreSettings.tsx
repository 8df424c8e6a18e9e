import { Anchor, Button, Popover, SimpleGrid, Stack } from "@mantine/core";
import { IconChevronDown } from "@tabler/icons-react";
import { useChecked } from "../draft/check";
import { useDraft } from "../draft/store";
import { rename } from "../session/controls";
import { isProvisional, useSession } from "../session/store";
import { Fields, Section, Setting } from "../settings/Setting";
import classes from "./Transport.module.css";

/** λ is divided by the number of training examples, so its real strength is shown beside it. */
function Penalty({ name }: { name: "l1" | "l2" }) {
  const lambda = useDraft(({ spec }) => spec.regularization[name]);
  const examples = useChecked(({ blueprint }) => blueprint?.input.train_examples);
  const note = lambda > 0 && examples && (
    <span className={classes.note}>λ/m {(lambda / examples).toExponential(1)}</span>
  );
  return <Setting path={["regularization", name]} note={note} />;
}

/** The name is for the next run. The one on show takes it only if asked. */
function Name() {
  const name = useDraft(({ spec }) => spec.name);
  const differs = useSession(
    ({ run }) => !!run && !isProvisional(run) && !run.sweep && run.spec.name !== name,
  );
  return (
    <>
      <Setting path={["name"]} />
      {differs && (
        <Anchor component="button" size="xs" ta="right" onClick={() => void rename(name)}>
          Rename the run on show too
        </Anchor>
      )}
    </>
  );
}

/** The training settings that the bar has no room for. */
export function MoreSettings() {
  return (
    <Popover
      position="bottom-end"
      trapFocus
      returnFocus
      middlewares={{ flip: false, shift: true, size: true }}
    >
      <Popover.Target>
        <Button
          className={classes.more}
          variant="default"
          size="xs"
          h={28}
          rightSection={<IconChevronDown size={14} />}
          aria-label="More training settings"
        >
          More
        </Button>
      </Popover.Target>
      <Popover.Dropdown p="md">
        <SimpleGrid
          cols={{ base: 1, sm: 2 }}
          spacing="xl"
          w={{ base: "min(320px, 100vw - 50px)", sm: 720 }}
          maw="100%"
          data-autofocus
          tabIndex={-1}
        >
          <Stack>
            <Section title="Training">
              <Fields
                path={["training"]}
                where={(name) => !["batch_size", "steps_per_second"].includes(name)}
              />
            </Section>
            <Section title="Cost">
              <Setting path={["loss"]} />
              <Fields path={["loss"]} />
              <Penalty name="l2" />
              <Penalty name="l1" />
            </Section>
          </Stack>
          <Stack>
            <Section title="Optimizer">
              <Fields path={["optimizer"]} where={(name) => name !== "learning_rate"} />
            </Section>
            <Section title="Run">
              <Name />
              <Setting path={["seed"]} />
            </Section>
          </Stack>
        </SimpleGrid>
      </Popover.Dropdown>
    </Popover>
  );
}
