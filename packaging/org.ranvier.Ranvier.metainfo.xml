<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.ranvier.Ranvier</id>
  <name>Ranvier</name>
  <summary>Sort spikes and simulate spiking networks</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>MIT</project_license>
  <developer_name>The Ranvier contributors</developer_name>
  <description>
    <p>
      Ranvier is a workbench for neuroscientists who record spikes or simulate them. It runs on the
      processor, or on an NVIDIA graphics card.
    </p>
    <ul>
      <li>Open a recording, tune the sorter while watching the traces, then sort and curate</li>
      <li>Write a network as equations and change its parameters while it runs</li>
      <li>Export any view as an SVG, PDF or PNG figure, with its numbers</li>
    </ul>
  </description>
  <launchable type="desktop-id">org.ranvier.Ranvier.desktop</launchable>
  <provides>
    <binary>ranvier</binary>
    <binary>ranvier-cli</binary>
  </provides>
  <recommends>
    <control>keyboard</control>
    <control>pointing</control>
  </recommends>
  <content_rating type="oars-1.1"/>
  <releases>
    <release version="0.4.1" date="2027-01-04"/>
    <release version="0.4.0" date="2027-01-04"/>
    <release version="0.3.0" date="2027-01-02"/>
    <release version="0.2.0" date="2027-01-02"/>
    <release version="0.1.0" date="2027-01-02"/>
  </releases>
</component>
