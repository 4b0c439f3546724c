key: acme
name: Acme Engineering
workspaces: [slack:T0ACME]
people:
  owner: [slack:U0OWNER]
  it: [slack:U0IT]
  quality: [slack:U0QUALITY]
  auditor: [slack:U0AUDITOR]
  geo-lead: [slack:U0GEOLEAD]
  checker: [slack:U0CHECKER]
  tech: [slack:U0TECH]
  env-lead: [slack:U0ENVLEAD]
  chemist: [slack:U0CHEMIST]
  insider: [slack:U0INSIDER]
grants: {owner: [owner], admin: [it], lead: [quality], auditor: [auditor]}
policy: {allow: ["files.*", calculate, "web.*", "documents.*", rules.propose]}
rules:
  - {id: R-01, text: Give densities in pcf., sets: {units.density: US}, enforced: true}
  - {id: R-02, text: Write in English., sets: {language: en}}
overlays:
  - key: county-roads
    rules:
      - {id: R-30, text: Subgrade must reach 98 % compaction., sets: {compaction.min: 98}}
lines:
  - key: geo
    name: Geotechnical
    channels: [slack:C0GEO]
    grants: {lead: [geo-lead], reviewer: [checker], member: [tech]}
    policy: {deny: ["web.*"]}
    rules:
      - {id: R-07, text: Flag any result within one point of its limit.}
    tasks:
      - key: density-report
        template: A table with one row for each test, then a verdict.
        rules:
          - {id: R-20, text: Name the gauge that was used.}
    projects:
      - key: 26GT301
        name: Harbor Road
        channels: [slack:C0HARBOR]
        uses: [county-roads]
        rules:
          - {id: R-40, text: Write in Spanish., sets: {language: es}}
      - key: 26GT302
        name: Cedar Bridge
        channels: [slack:C0CEDAR]
      - key: 25GT100
        name: Old Mill
        state: closed
        channels: [slack:C0MILL]
      - key: 26GT399
        name: Falcon Takeover
        restricted: true
        channels: [slack:G0FALCON]
        grants: {lead: [insider]}
        rules:
          - {id: R-50, text: Call the client Party A.}
  - key: env
    name: Environmental
    grants: {lead: [env-lead], member: [chemist]}
    policy: {allow: []}
    projects:
      - key: 26EN201
        name: Tannery Wells
        channels: [slack:C0WELLS]
