import { Button, Menu, useMantineColorScheme } from "@mantine/core";
import { useFileDialog } from "@mantine/hooks";
import { notifications } from "@mantine/notifications";
import {
  IconDownload,
  IconLink,
  IconMoon,
  IconShare2,
  IconSun,
  IconUpload,
} from "@tabler/icons-react";
import { linkTo, openFile, saveFile } from "../draft/sharing";
import { currentSpec } from "../draft/store";
import { ExportMenu } from "../export/ExportMenu";
import { ChallengeMenu } from "../lessons/ChallengeMenu";
import { useScheme } from "../theme/colours";
import { IconButton } from "../ui/IconButton";
import { type Tab, TABS } from "./routes";
import classes from "./shell.module.css";

export function Header({ page }: { page?: Tab }) {
  const { setColorScheme } = useMantineColorScheme();
  const other = useScheme() === "dark" ? "light" : "dark";
  return (
    <header className={classes.header}>
      <img src="icon.svg" alt="" width={24} height={24} />
      <h1>nablab</h1>
      <nav aria-label="Pages">
        {page && (
          <>
            {Object.entries(TABS).map(([tab, href]) => (
              <a key={tab} href={href} aria-current={tab === page ? "page" : undefined}>
                {tab}
              </a>
            ))}
            <a href="docs" target="_blank" className="mantine-visible-from-xs">
              API
            </a>
          </>
        )}
      </nav>
      {page === "Playground" && <ChallengeMenu />}
      {page && <Share />}
      {page && <ExportMenu />}
      <IconButton
        label={`Switch to ${other} colours`}
        icon={other === "dark" ? IconMoon : IconSun}
        onClick={() => setColorScheme(other)}
      />
    </header>
  );
}

async function copyLink(): Promise<void> {
  const link = linkTo(currentSpec());
  try {
    await navigator.clipboard.writeText(link);
    notifications.show({
      message: "Link copied. It opens this net and its settings.",
      withCloseButton: false,
    });
  } catch {
    prompt("Copy this link", link); // a page served without TLS has no clipboard
  }
}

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
        <Button
          variant="subtle"
          color="gray"
          size="compact-sm"
          fw={500}
          leftSection={<IconShare2 size={16} />}
        >
          Share
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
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
