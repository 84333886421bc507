export interface EncodedConstant {
  base64: string;
}

export interface DecodedConstant {
  /** Flat. A complex number is [real, imaginary]; the type "string" gives one text. */
  values: (number | bigint | boolean | [number, number])[] | string;
  /** The same on one line, as in `[1.,2.5]`. */
  text: string;
}
