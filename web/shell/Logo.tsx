import address from "../icon.svg?no-inline";

export function Logo({ size }: { size: number }) {
  return <img src={address} width={size} height={size} alt="" />;
}
