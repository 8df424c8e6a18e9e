import { Button, Stack } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { Refused } from "./Refused";
import { Row } from "./Row";
import { Secret } from "./Secret";
import { useAttempt } from "./useAttempt";

interface Props {
  action: string;
  secret: string;
  ask: () => Promise<string>;
  children: ReactNode;
}

/** A button that has the server make a code, which is then shown under it. */
export function Offer({ action, secret, ask, children }: Props) {
  const [value, setValue] = useState<string>();
  const { refusal, attempt } = useAttempt();
  return (
    <Stack gap="xs">
      <Row text={children}>
        <Button size="xs" variant="default" onClick={() => attempt(() => ask().then(setValue))}>
          {action}
        </Button>
      </Row>
      <Refused reason={refusal} />
      {value && <Secret title={secret} value={value} />}
    </Stack>
  );
}
