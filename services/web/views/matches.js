export const trialsFor = () => null;
