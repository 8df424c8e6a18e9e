import { Menu, useMantineColorScheme } from "@mantine/core";
import { useFileDialog } from "@mantine/hooks";
import {
  IconDownload,
  IconLink,
  IconMoon,
  IconShare2,
  IconSun,
  IconUpload,
} from "@tabler/icons-react";
import type { MouseEvent } from "react";
import { Account } from "../classroom/Account";
import { isInstructor, useMe } from "../classroom/identity";
import { linkTo, openFile, saveFile } from "../draft/sharing";
import { currentSpec } from "../draft/store";
import { ExportMenu } from "../export/ExportMenu";
import { helpOn } from "../help/links";
import { ChallengeMenu } from "../lessons/ChallengeMenu";
import { changedOnTheWay } from "../runs/names";
import { useSession } from "../session/store";
import { useScheme } from "../theme/colours";
import { copy } from "../ui/copy";
import { HeaderButton } from "../ui/HeaderButton";
import { IconButton } from "../ui/IconButton";
import { type Tab, TABS } from "./routes";
import classes from "./shell.module.css";
import { useSimpleView } from "./simpleView";

export function Header({ page }: { page?: Tab }) {
  const { setColorScheme } = useMantineColorScheme();
  const other = useScheme() === "dark" ? "light" : "dark";
  const teaching = useMe(isInstructor);
  const watching = useSession(({ setAside }) => !!setAside);
  const simple = useSimpleView();
  const showsNet = (page === "Playground" || watching) && !simple;
  const tabs = Object.entries(TABS).filter(([tab]) => tab !== "Class" || teaching);
  return (
    <header className={classes.header}>
      {page && <SkipLink />}
      <img src="icon.svg" alt="" width={24} height={24} />
      <h1>nablab</h1>
      <nav aria-label="Pages">
        {page && (
          <>
            {tabs.map(([tab, href]) => (
              <a key={tab} href={href} aria-current={tab === page ? "page" : undefined}>
                {tab}
              </a>
            ))}
            <a {...helpOn("manual")} className="mantine-visible-from-xs">
              Help
            </a>
          </>
        )}
      </nav>
      {page === "Playground" && <ChallengeMenu />}
      {showsNet && <Share />}
      {showsNet && <ExportMenu />}
      {page && <Account />}
      <IconButton
        label={`Switch to ${other} colours`}
        icon={other === "dark" ? IconMoon : IconSun}
        onClick={() => setColorScheme(other)}
      />
    </header>
  );
}

/** It moves the focus itself, since the address's fragment says which page is shown. */
function SkipLink() {
  function skip(event: MouseEvent) {
    event.preventDefault();
    document.getElementById("main")?.focus();
  }
  return (
    <a href="#main" className={classes.skip} onClick={skip}>
      Skip to the content
    </a>
  );
}

/** A link or a file holds one set of settings, and not the changes that a run had on its way. */
function Caveat() {
  const changed = useSession(({ run }) => !!run && changedOnTheWay(run.changes).length > 0);
  return (
    changed && (
      <Menu.Label maw={240}>
        This run’s settings changed on the way. A link or file holds only the latest, so it will
        give another curve.
      </Menu.Label>
    )
  );
}

const copyLink = () =>
  copy(linkTo(currentSpec()), "Link copied. It opens this net and its settings.");

function Share() {
  const files = useFileDialog({
    accept: ".json,application/json",
    multiple: false,
    resetOnOpen: true,
    onChange: (chosen) => chosen?.[0] && void openFile(chosen[0]),
  });
  return (
    <Menu position="bottom-end">
      <Menu.Target>
        <HeaderButton label="Share" icon={<IconShare2 size={16} />} />
      </Menu.Target>
      <Menu.Dropdown>
        <Caveat />
        <Menu.Item leftSection={<IconLink size={16} />} onClick={() => void copyLink()}>
          Copy link
        </Menu.Item>
        <Menu.Item leftSection={<IconDownload size={16} />} onClick={() => saveFile(currentSpec())}>
          Save as JSON
        </Menu.Item>
        <Menu.Item leftSection={<IconUpload size={16} />} onClick={files.open}>
          Open a JSON file
        </Menu.Item>
      </Menu.Dropdown>
    </Menu>
  );
}
