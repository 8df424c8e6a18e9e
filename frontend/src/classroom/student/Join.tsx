import { Anchor, Button, Stack, Tabs, TextInput } from "@mantine/core";
import { type ReactNode, useRef, useState } from "react";
import { answer, api } from "../../api/client";
import type { Wire } from "../../api/types";
import { hadWrongToken, NoToken } from "../../shell/Placeholders";
import { takeJoinCode, useMe } from "../identity";
import { FormError, Secret } from "../parts";
import { useAction } from "../../ui/action";
import classes from "./join.module.css";

const linkedCode = takeJoinCode();
const enter = () => location.reload();

const A_CODE = {
  name: "code",
  size: "lg",
  required: true,
  withAsterisk: false,
  maxLength: 100,
  autoComplete: "off",
  autoCapitalize: "characters",
  spellCheck: false,
  classNames: { input: classes.code, label: classes.label },
};

const REVOKED = {
  removed: "Your instructor has removed you from the class. Speak to them if that is a mistake.",
  new_return_code: "Your instructor has made you a new return code. Ask them for it.",
};
const FORGOTTEN =
  "This browser has lost its sign-in, as happens when cookies are cleared. Your return code opens your work again.";

/** What a visitor to a classroom sees. */
export function Join() {
  const { open, revoked, wasSignedIn } = useMe();
  const cause = revoked ? REVOKED[revoked] : wasSignedIn && FORGOTTEN;
  const [admission, setAdmission] = useState<Wire["FirstAdmission"]>();
  const [instructor, setInstructor] = useState(hadWrongToken);
  if (admission) return <Welcome {...admission} />;
  const other = (
    <Anchor component="button" size="xs" c="dimmed" onClick={() => setInstructor(!instructor)}>
      {instructor ? "I am a student" : "I am the instructor"}
    </Anchor>
  );
  if (instructor) {
    return (
      <div className={classes.screen}>
        <div>
          <NoToken />
        </div>
        {other}
      </div>
    );
  }
  return (
    <Card
      title={cause ? "You are no longer signed in" : "Welcome to class"}
      lead={cause || "Build a neural network, and watch it learn."}
      footer={other}
    >
      <Tabs defaultValue={cause ? "back" : "new"} color="var(--accent)" keepMounted={false}>
        <Tabs.List grow mb="lg" aria-label="How to get in">
          <Tabs.Tab value="new">I’m new here</Tabs.Tab>
          <Tabs.Tab value="back">I’ve joined before</Tabs.Tab>
        </Tabs.List>
        <Tabs.Panel value="new">
          <Form
            action="Join the class"
            send={({ code = "", name = "" }) =>
              answer(api.POST("/api/classroom/join", { body: { code, name } })).then(setAdmission)
            }
          >
            {!open && <p className={classes.closed}>Joining is closed for now.</p>}
            <TextInput
              {...A_CODE}
              label="Class code"
              placeholder="XXXX-XXXX"
              defaultValue={linkedCode}
              autoFocus={!linkedCode}
            />
            <TextInput
              name="name"
              size="lg"
              label="Your name"
              description="As your instructor knows it."
              inputWrapperOrder={["label", "input", "description"]}
              classNames={{ label: classes.label, description: classes.hint }}
              required
              withAsterisk={false}
              maxLength={60}
              autoComplete="off"
              autoFocus={!!linkedCode}
            />
          </Form>
        </Tabs.Panel>
        <Tabs.Panel value="back">
          <Form
            action="Open my work"
            send={({ code = "" }) =>
              answer(api.POST("/api/classroom/return", { body: { code } })).then(enter)
            }
          >
            <TextInput {...A_CODE} label="Return code" placeholder="XXXX-XXXX-XXXX" />
            <p className={classes.hint}>
              You were given it when you joined. If it is lost, your instructor can make a new one.
            </p>
          </Form>
        </Tabs.Panel>
      </Tabs>
    </Card>
  );
}

function Welcome({ student, return_code }: Wire["FirstAdmission"]) {
  return (
    <Card
      title={`You’re in, ${student.name}`}
      lead="Keep this return code to yourself. It opens your work in another browser, or after you sign out."
    >
      <Stack>
        <Secret title="Return code" value={return_code} />
        <Button size="md" autoFocus onClick={enter}>
          Go to the playground
        </Button>
      </Stack>
    </Card>
  );
}

function Card(props: { title: string; lead: string; footer?: ReactNode; children: ReactNode }) {
  return (
    <div className={classes.screen}>
      <div className={classes.card}>
        <img src="icon.svg" alt="" width={44} height={44} />
        <h2>{props.title}</h2>
        <p className={classes.lead}>{props.lead}</p>
        {props.children}
      </div>
      {props.footer}
    </div>
  );
}

interface FormProps {
  action: string;
  send: (fields: Partial<Record<string, string>>) => Promise<unknown>;
  children: ReactNode;
}

function Form({ action, send, children }: FormProps) {
  const form = useRef<HTMLFormElement>(null);
  const { act, busy, error } = useAction(() =>
    send(Object.fromEntries(new FormData(form.current ?? undefined)) as Record<string, string>),
  );
  return (
    <form ref={form} onSubmit={act}>
      <Stack gap="sm">
        {children}
        <FormError reason={error} />
        <Button type="submit" size="md" mt={4} loading={busy}>
          {action}
        </Button>
      </Stack>
    </form>
  );
}
