import type { ComponentProps, MouseEvent } from "react";
import { Icon, type IconName } from "./Icon.js";

interface ButtonProps extends Omit<ComponentProps<"button">, "onClick"> {
  icon?: IconName;
  look?: "plain" | "primary" | "quiet";
  /** The second click of a double click counts too. */
  repeats?: boolean;
  onClick?: () => unknown;
}

/** By its second click, a double click may have reached a button that has taken the first one's place. */
export const once = (action: (() => unknown) | undefined) => (event: MouseEvent) => {
  if (event.detail > 1) event.preventDefault();
  else void action?.();
};

export function Button({ icon, look = "plain", className = "", repeats, onClick, children, ...rest }: ButtonProps) {
  const click = repeats ? () => void onClick?.() : once(onClick);
  return (
    <button type="button" className={`button ${look} ${className}`} onClick={click} {...rest}>
      {icon && <Icon name={icon} />}
      {children && <span>{children}</span>}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps & { icon: IconName; label: string }) {
  return <Button look="quiet" className="square" aria-label={label} title={label} {...rest} />;
}

export function Link({ text, onClick }: { text: string; onClick: () => unknown }) {
  return (
    <button type="button" className="link clip" title={text} onClick={once(onClick)}>
      <bdi>{text}</bdi>
    </button>
  );
}
