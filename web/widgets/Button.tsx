import type { ComponentProps } from "react";
import { Icon, type IconName } from "./Icon.js";

interface ButtonProps extends Omit<ComponentProps<"button">, "onClick"> {
  icon?: IconName;
  look?: "plain" | "primary" | "quiet";
  onClick?: () => unknown;
}

export function Button({ icon, look = "plain", className = "", onClick, children, ...rest }: ButtonProps) {
  return (
    <button type="button" className={`button ${look} ${className}`} onClick={() => void onClick?.()} {...rest}>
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
    <button type="button" className="link clip" title={text} onClick={() => void onClick()}>
      <bdi>{text}</bdi>
    </button>
  );
}
