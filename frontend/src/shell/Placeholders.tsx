/** What stands in for the page when it can't be shown. */
import { Button, Code, EmptyState, Group, Loader, TextInput } from "@mantine/core";
import { IconBug, IconKey } from "@tabler/icons-react";
import { undo } from "../draft/store";

/** The server says so in the address, which is then tidied. */
export const hadWrongToken = location.search === "?wrong-token";
if (hadWrongToken) history.replaceState(null, "", location.pathname + location.hash);

/** Submitting it does what the printed link does. The fragment, a shared spec, survives that. */
export function NoToken() {
  return (
    <EmptyState
      m="auto"
      p="md"
      maw={440}
      icon={<IconKey />}
      variant="light"
      title="This nablab needs its token"
      description={
        <>
          Open the link that <Code>nablab</Code> printed when it started, or paste what{" "}
          <Code>nablab token</Code> prints.
        </>
      }
    >
      <form action={`./${location.hash}`}>
        <Group gap="xs" mt="sm" wrap="nowrap" align="flex-start">
          <TextInput
            name="token"
            type="password"
            aria-label="Token"
            placeholder="Token"
            required
            error={hadWrongToken && "That isn’t this server’s token."}
            w={220}
          />
          <Button type="submit">Open</Button>
        </Group>
      </form>
    </EmptyState>
  );
}

export function Waiting({ offline }: { offline: boolean }) {
  return (
    <EmptyState
      m="auto"
      role="status"
      icon={<Loader size="sm" />}
      description={offline ? "The server doesn’t answer. Trying again…" : "Opening…"}
    />
  );
}

/** A reload brings the draft back, so there must be a way out if the draft was the cause. */
export function Crashed({ error }: { error: unknown }) {
  function undoAndReload() {
    undo();
    location.reload();
  }
  return (
    <EmptyState
      p={80}
      role="alert"
      icon={<IconBug />}
      variant="light"
      title="The page has hit a fault. Your runs are safe."
      description={String(error)}
    >
      <EmptyState.Actions>
        <Button onClick={() => location.reload()}>Reload</Button>
        <Button variant="default" onClick={undoAndReload}>
          Undo the last edit and reload
        </Button>
      </EmptyState.Actions>
    </EmptyState>
  );
}
